# yaml-language-server: $schema=../../package.schema.json
description: Deep learning framework, as C++ libraries for inference and training
homepage: https://github.com/MegEngine/MegEngine
license: Apache-2.0
# None until a build has finished.
keywords: []
use:
  cuda: Run on NVIDIA GPUs
  debug:
  tensorrt: Hand parts of a graph to TensorRT
  training: Support training, and not inference alone
required-use: tensorrt? ( cuda )
rdepend: |
  cuda? ( =dev-libs/cudnn-8*:= )
  tensorrt? ( sci-ml/tensorrt:= )
preamble: PYTHON_COMPAT=( python3_{12..14} )
inherit: python-any-r1
bdepend: ${PYTHON_DEPS}

upstream:
  git:
    url: https://github.com/MegEngine/MegEngine.git
    # Only the Halide and MLIR back ends, which are off, need these two.
    submodules: ["*", -third_party/Halide, -third_party/llvm-project]
releases: {keep: 1}

cuda:
  use: cuda
  majors: [11, 12]
build:
  cmake:
    build-type: $(usex debug Debug Release)
    options:
      MGE_INFERENCE_ONLY: $(usex !training)
      MGE_WITH_CUDA: $(usex cuda)
      MGE_WITH_TRT: $(usex tensorrt)
      MGE_CUDA_USE_STATIC: OFF
      MGE_BUILD_IMPERATIVE_RT: OFF
      CUDNN_ROOT_DIR: ${ESYSROOT}/opt/cuda
      TRT_ROOT_DIR: ${ESYSROOT}/opt/cuda
      # Its default, MKL, is in Git LFS and not free.
      MGE_BLAS: OpenBLAS
      # Upstream would force the gold linker, which binutils no longer has by default.
      CXX_SUPPORT_GOLD: OFF
      # The bundled gflags is older than CMake 4 accepts.
      CMAKE_POLICY_VERSION_MINIMUM: 3.5
    products: {libraries: megengine}
phases:
  src_prepare:
    before: |
      # cmake.eclass always passes a toolchain file, which upstream takes for cross-compiling.
      sed -i 's/^if(CMAKE_TOOLCHAIN_FILE)/if(CMAKE_CROSSCOMPILING)/' CMakeLists.txt || die
      # Only gold and lld know this option.
      sed -i 's/-Wl,--icf=safe//' CMakeLists.txt || die
      # Only the C interface of the bundled OpenBLAS is used, and it is older than CMake 4 accepts.
      sed -i 's/CMAKE_ARGS/& -DNOFORTRAN=1 -DBUILD_WITHOUT_LAPACK=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5/' \
        cmake/OpenBLAS.cmake || die
