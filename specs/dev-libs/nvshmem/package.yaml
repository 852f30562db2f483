# yaml-language-server: $schema=../../package.schema.json
description: OpenSHMEM for GPUs, with a global address space that kernels can use
homepage: https://developer.nvidia.com/nvshmem
license: NVIDIA-NVSHMEM BSD
slot: 0/$(ver_cut 1)
restrict: bindist mirror
use:
  rdma: Reach other nodes through InfiniBand verbs
rdepend: rdma? ( sys-cluster/rdma-core )
preamble: PYTHON_COMPAT=( python3_{12..14} )
inherit: [cuda-gencode, cuda-library, python-any-r1]
bdepend: ${PYTHON_DEPS}
globals: |
  CUDA_TOOLKIT="dev-util/nvidia-cuda-toolkit"
  CUDA_LIBRARY_ENV=( NVSHMEM_HOME=. )
optional-libraries:
  reason: nvshmem-info takes it from the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  github:
    repo: NVIDIA/nvshmem
    tag: {pattern: 'v([\d.]+)-\d+', version: $1}
releases: {keep: 1}
python: {provides: nvidia-nvshmem-cu*}

cuda:
  majors: [12, 13]
  limits: {sm: ">=70"}
build:
  cmake:
    options:
      CUDA_HOME: ${ESYSROOT}/opt/cuda
      NVSHMEM_DEVICELIB_CUDA_HOME: ${ESYSROOT}/opt/cuda
      CMAKE_CUDA_HOST_COMPILER: $(cuda-gencode_host_compiler)
      NVSHMEM_IBRC_SUPPORT: $(usex rdma)
      NVSHMEM_MPI_SUPPORT: OFF
      NVSHMEM_USE_GDRCOPY: OFF
      NVSHMEM_USE_MLX5DV: OFF
      NVSHMEM_BUILD_EXAMPLES: OFF
      NVSHMEM_BUILD_HYDRA_LAUNCHER: OFF
      NVSHMEM_BUILD_PYTHON_LIB: OFF
      NVSHMEM_BUILD_TESTS: OFF
    products: {libraries: [nvshmem_host, nvshmem_device], headers: nvshmem.h}
phases:
  src_prepare:
    after: |
      # cmake.eclass removes the line by which the device library's own build installs into the build folder.
      # shellcheck disable=SC2016
      sed -i 's|-DNVSHMEM_PREFIX=|-DCMAKE_INSTALL_PREFIX=${CMAKE_BINARY_DIR} &|' src/CMakeLists.txt || die
  src_configure:
    # Upstream ignores CUDAARCHS, and would build for six GPU architectures.
    before: '[[ -n ${CUDAARCHS} ]] && local mycmakeargs=( -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS}" )'
  src_install: |
    cmake --install "${BUILD_DIR}" --prefix "${T}"/stage || die
    cuda-library_install "$(cuda-library_default_major)" "${T}"/stage
    dodoc README.md changelog

test:
  sandbox: {gpu: write}
  commands:
    put a number from a kernel:
      compile: |
        cmake --install "${S}_build" --prefix "${PWD}" > /dev/null
        # The kernel links only for the architectures that the library has.
        for sm in $(cuobjdump --list-elf lib/libnvshmem_device.a | grep -oP 'sm_\K\w+' | sort -u); do
          targets+=( -gencode "arch=compute_${sm},code=sm_${sm}" )
        done
        nvcc -rdc=true "${targets[@]}" "${FILESDIR}"/put.cu -Iinclude -Llib -lnvshmem_host -lnvshmem_device -o put
      run: LD_LIBRARY_PATH=lib ./put
