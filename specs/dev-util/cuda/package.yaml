# yaml-language-server: $schema=../../package.schema.json
description: NVIDIA CUDA Toolkit, in a slot beside the default one
homepage: https://developer.nvidia.com/cuda-toolkit
license: NVIDIA-CUDA
slot: $(ver_cut 1-2)

use:
  clang: Also depend on a version of clang that nvcc accepts as its host compiler
  cublas: {default: true, description: "Install cuBLAS, for dense linear algebra"}
  cufft: {default: true, description: "Install cuFFT, for Fourier transforms"}
  cufile: {default: true, description: "Install cuFile, for GPUDirect Storage"}
  curand: {default: true, description: "Install cuRAND, for random numbers"}
  cusolver: {default: true, description: "Install cuSOLVER, for matrix decompositions"}
  cusparse: {default: true, description: "Install cuSPARSE, for sparse linear algebra"}
  npp: {default: true, description: "Install NPP, for image and signal processing"}
  nvjpeg: {default: true, description: "Install nvJPEG, for JPEG coding"}
  nvrtc: {default: true, description: "Install NVRTC and nvJitLink, for compiling at run time"}
  debugger: Install the debugger cuda-gdb
  nsight: Install the profilers Nsight Compute and Nsight Systems
  profiler: Install the profiling interface CUPTI
  rdma: Install cuFile's support for RDMA
  sanitizer: Install the checker compute-sanitizer
  static-libs:
required-use: |
  cusolver? ( cublas cusparse )
  cusparse? ( nvrtc )
  rdma? ( cufile )
rdepend: |
  cufile? ( sys-process/numactl )
  debugger? ( dev-libs/gmp sys-libs/ncurses arm64? ( dev-libs/expat ) )
  nsight? ( dev-libs/elfutils virtual/zlib )
  rdma? ( sys-cluster/rdma-core )
optional-libraries:
  - reason: only the graphical interfaces of Nsight need a desktop's libraries
    names: [
      libEGL.so.*, libGL*, libOpenGL.so.*, libQt*, libX*, libdbus-1.so.*, libdrm.so.*, libexpat.so.*, libfontconfig.so.*,
      libfreetype.so.*, libgbm.so.*, libg*-2.0.so.*, libnspr4.so, libnss*, libplc4.so, libplds4.so, libpng16.so.*,
      libsmime3.so, libtiff.so.*, libwayland-*, libxcb*, libxkb*, libxshmfence.so.*, libzstd.so.*,
    ]
  - reason: only Nsight's metrics of InfiniBand need these
    names: [libcurl.so.*, libibmad.so.*, libibumad.so.*, libibverbs.so.*, libucm.so.*, libucp.so.*, libucs.so.*, libuct.so.*]
  - reason: only those metrics and the graphical interfaces need Kerberos
    names: [libcom_err.so.*, libgssapi_krb5.so.*, libk5crypto.so.*, libkrb5.so.*]
  - reason: cuda-gdb takes whichever Python it finds, or none
    names: [libcrypt.so.1, libpython3*]

upstream:
  nvidia-redist:
    product: cuda
    components: [
      cccl, cuda_cccl, cuda_crt, cuda_ctadvisor, cuda_cudart, cuda_culibos, cuda_cuobjdump, cuda_cuxxfilt,
      cuda_nvcc, cuda_nvdisasm, cuda_nvml_dev, cuda_nvprune, cuda_nvtx, cuda_profiler_api, cuda_tileiras,
      libnvfatbin, libnvptxcompiler, libnvvm,
    ]
    optional:
      cublas: libcublas
      cufft: libcufft
      cufile: libcufile
      curand: libcurand
      cusolver: libcusolver
      cusparse: libcusparse
      npp: libnpp
      nvjpeg: libnvjpeg
      nvrtc: [cuda_nvrtc, libnvjitlink]
      debugger: cuda_gdb
      nsight: [nsight_compute, nsight_systems]
      profiler: cuda_cupti
      sanitizer: cuda_sanitizer_api
    ignore: [
      # These components are the driver, or belong with the driver.
      collectx_bringup, cuda_compat, cuda_compat_orin, cuda_sandbox_dev, driver_assistant, fabricmanager, imex,
      libcudla, libcuobjclient, libnvidia_nscq, libnvsdm, mft, mft_autocomplete, mft_oem, nvidia_driver,
      nvidia_fs, nvlsm,
      # cuda_opencl would hide the system's OpenCL loader.
      cuda_opencl,
      # These components are retired tools and documentation.
      cuda_demo_suite, cuda_documentation, cuda_memcheck, cuda_nsight, cuda_nvprof, cuda_nvvp, libnvvm_samples,
    ]
releases: {series: 2, keep: 1}

build:
  toolkit:
    products:
      - {libraries: [cudart, cudart_static], headers: [cuda.h, cuda_runtime.h, crt/host_config.h], programs: [nvcc, cicc, ptxas]}
      - {use: cublas, libraries: [cublas, cublasLt]}
      - {use: cufft, libraries: cufft}
      - {use: curand, libraries: curand}
      - {use: cusolver, libraries: cusolver}
      - {use: cusparse, libraries: cusparse}
      - {use: npp, libraries: nppc}
      - {use: nvrtc, libraries: nvrtc}
      - {use: debugger, programs: cuda-gdb}
      - {use: nsight, programs: ncu}
      - {use: profiler, libraries: cupti}
      - {use: sanitizer, programs: compute-sanitizer}

test:
  # CUPTI is off by default, and is a small download.
  use-sets: [profiler]
  sandbox: {gpu: write}
  commands:
    hold compat.yaml against nvcc: bash "${FILESDIR}"/check-compat.sh
    # Each test takes half a second of GPU time, so a small library shares a test with a related library.
    cudart launches a kernel:
      # The other tests have the static runtime, which is nvcc's default.
      compile: nvcc -arch=all "${FILESDIR}"/kernel.cu -cudart shared -o kernel
      run: ./kernel
    cuBLAS and NVBLAS multiply matrices:
      use: cublas
      compile: nvcc -O2 "${FILESDIR}"/cublas.cpp -lcublas -lnvblas -o cublas
      run: |
        # NVBLAS insists on a BLAS for the CPU. This library is none, so only the GPU can give the result.
        echo NVBLAS_CPU_BLAS_LIB libm.so.6 > nvblas.conf
        NVBLAS_CONFIG_FILE=nvblas.conf ./cublas
    cuBLASLt multiplies matrices:
      use: cublas
      compile: nvcc "${FILESDIR}"/cublaslt.cpp -lcublasLt -o cublaslt
      run: ./cublaslt
    cuFFT and cuFFTW transform a signal:
      use: cufft
      compile: nvcc "${FILESDIR}"/cufft.cpp -lcufft -lcufftw -o cufft
      run: ./cufft
    cuRAND generates a sequence:
      use: curand
      compile: nvcc "${FILESDIR}"/curand.cpp -lcurand -o curand
      run: ./curand
    cuSOLVER and cuSOLVERMg solve equations:
      use: cusolver
      compile: nvcc "${FILESDIR}"/cusolver.cpp -lcusolver -lcusolverMg -o cusolver
      run: ./cusolver
    cuSPARSE multiplies a vector:
      use: cusparse
      compile: nvcc "${FILESDIR}"/cusparse.cpp -lcusparse -o cusparse
      run: ./cusparse
    NPP processes an image:
      use: npp
      compile: nvcc -std=c++17 "${FILESDIR}"/npp.cpp -lnpp{c,ial,icc,idei,if,ig,im,ist,isu,itc,s} -o npp
      run: ./npp
    nvJPEG encodes and decodes an image:
      use: nvjpeg
      compile: nvcc "${FILESDIR}"/nvjpeg.cpp -lnvjpeg -o nvjpeg
      run: ./nvjpeg
    NVRTC compiles a kernel:
      use: nvrtc
      compile: nvcc "${FILESDIR}"/nvrtc.cpp -lnvrtc -o nvrtc
      run: ./nvrtc
    nvJitLink links a kernel and nvFatbin packs it:
      use: nvrtc
      compile: nvcc "${FILESDIR}"/nvjitlink.cpp -lnvJitLink -lnvfatbin -o nvjitlink
      run: ./nvjitlink
    CUPTI traces kernels:
      use: profiler
      compile: nvcc -arch=all "${FILESDIR}"/cupti.cu -lcupti -o cupti
      run: ./cupti

overrides:
  11:
    # ::gentoo has no clang this old.
    use: {clang: null}
  "<12.4":
    test:
      # nvJitLink came with 12.0, and nvFatbin with 12.4.
      commands: {nvJitLink links a kernel and nvFatbin packs it: null}
  12.6:
    cuda: {jetson: true}
