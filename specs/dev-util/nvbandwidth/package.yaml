# yaml-language-server: $schema=../../package.schema.json
description: Measures the bandwidth of copies between GPUs and their host
homepage: https://github.com/NVIDIA/nvbandwidth
# MIT is for the bundled JsonCpp.
license: Apache-2.0 MIT
rdepend: dev-libs/boost:=
optional-libraries:
  reason: it takes them from the driver, which a container gets from its host
  names: [libcuda.so.1, libnvidia-ml.so.1]

upstream:
  github: NVIDIA/nvbandwidth
releases: {keep: 1}

cuda:
  majors: [12, 13]
build:
  cmake:
    options:
      CMAKE_CUDA_COMPILER: ${ESYSROOT}/opt/cuda/bin/nvcc
      # Without this option, upstream ignores CUDAARCHS and asks the GPU for its architecture.
      CMAKE_CUDA_ARCHITECTURES: ${CUDAARCHS:-all-major}
    products: {programs: nvbandwidth}
phases:
  src_prepare:
    before: sed -i '/Boost_USE_STATIC_LIBS/d' CMakeLists.txt || die
  src_install: |
    dobin "${BUILD_DIR}"/nvbandwidth
    einstalldocs

test:
  sandbox: {gpu: write}
  commands:
    copy to and from one GPU: |
      "${S}"_build/nvbandwidth --testcase host_to_device_memcpy_ce device_to_host_memcpy_sm | tee output
      [[ $(grep -c '^SUM .* [1-9]' output) == 2 ]]
