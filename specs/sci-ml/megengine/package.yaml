# yaml-language-server: $schema=../../package.schema.json
description: Deep learning framework, as C++ libraries for inference and training
homepage: https://github.com/MegEngine/MegEngine
license: Apache-2.0
keywords: ~amd64
use:
  cuda: Run on NVIDIA GPUs (unverified, and needs CUDA 11 or 12 with cuDNN 8)
  debug:
  tensorrt: Hand parts of a graph to TensorRT (unverified)
  training: Support training, and not inference alone
required-use: tensorrt? ( cuda )
rdepend: |
  sci-libs/openblas
  cuda? ( =dev-libs/cudnn-8*:= )
  tensorrt? ( sci-ml/tensorrt:= )
preamble: PYTHON_COMPAT=( python3_{12..14} )
inherit: [cuda-gencode, python-any-r1]
bdepend: |
  ${PYTHON_DEPS}
  virtual/pkgconfig

upstream:
  git:
    url: https://github.com/MegEngine/MegEngine.git
    # The list has submodule names, not paths. The other submodules are for parts that this build turns off.
    submodules: [third_party/cpuinfo, third_party/flatbuffers, third_party/midout, third_party/mkl-dnn]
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
      MGE_CUDA_GENCODE: $(cuda-gencode_flags)
      MGE_CUDA_USE_STATIC: OFF
      MGE_BUILD_IMPERATIVE_RT: OFF
      MGE_WITH_DISTRIBUTED: OFF
      # Lite installs a second copy of the whole library, in /usr/lite.
      MGE_WITH_LITE: OFF
      # Upstream would use ccache wherever it is installed.
      CCACHE_BIN: OFF
      NVTX3_INCLUDE: ${ESYSROOT}/opt/cuda/include/nvtx3
      CUDNN_ROOT_DIR: ${ESYSROOT}/opt/cuda
      TRT_ROOT_DIR: ${ESYSROOT}/opt/cuda
      # Upstream's default is MKL, which is stored in Git LFS and is not free.
      MGE_BLAS: OpenBLAS
      # Upstream would force the gold linker, which binutils no longer has by default.
      CXX_SUPPORT_GOLD: OFF
      # The bundled oneDNN is older than CMake 4 accepts.
      CMAKE_POLICY_VERSION_MINIMUM: 3.5
    products: {libraries: megengine}
phases:
  src_unpack:
    before: use cuda && EGIT_SUBMODULES+=( third_party/{cudnn-frontend,cutlass} )
  src_prepare:
    before: |
      # cmake.eclass always passes a toolchain file, which upstream takes for cross-compiling.
      sed -i 's/if(CMAKE_TOOLCHAIN_FILE)/if(CMAKE_CROSSCOMPILING)/' CMakeLists.txt || die
      # These options are for clang, gold and lld.
      sed -i 's/-Wl,--icf=safe//; s/ -flto=full//' CMakeLists.txt || die
      # The optimisation level and debug information are for CXXFLAGS to choose.
      sed -i 's/"-g -O3 -DNDEBUG"/-DNDEBUG/; s/"-O0 -g"/""/' CMakeLists.txt || die
      sed -i '/^ *-Werror/d' third_party/flatbuffers/CMakeLists.txt || die
      sed -i '/#include <atomic>/i #include <array>' src/jit/impl/utils.cpp || die
      # CUDA 12.9 has only NVTX 3, which needs no library.
      sed -i '/MGE_CUDA_LIBS nvToolsExt/d' CMakeLists.txt || die
      # Only Lite needs gflags.
      sed -i '/gflags.cmake/d' CMakeLists.txt || die

      # Upstream's own switch takes every library from the system, and does not configure.
      printf '%s\n' \
        'find_package(PkgConfig REQUIRED)' \
        'pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)' \
        'add_library(libopenblas ALIAS PkgConfig::OPENBLAS)' > cmake/OpenBLAS.cmake || die

      # FlatBuffers and oneDNN are linked in. Installed, they would collide with their own packages.
      sed -i -E 's,(_BINARY_DIR./flatbuffers|/intel-mkl-dnn)\),\1 EXCLUDE_FROM_ALL),' \
        cmake/{flatbuffers,MKL_DNN}.cmake || die
      sed -i 's/PUBLIC flatbuffers/PRIVATE $<BUILD_INTERFACE:flatbuffers>/' src/CMakeLists.txt || die
      sed -i -E '/find_package.(Flatbuffers|dnnl)/d' cmake/MegEngineConfig.cmake.in || die
      # This twin of the library is for the Python module, and is not installed.
      sed -i "s/^add_library(\${MGE_SHARED_LIB} SHARED/& EXCLUDE_FROM_ALL/" src/CMakeLists.txt || die

test:
  commands:
    run a graph on the CPU:
      compile: |
        cmake --install "${S}_build" --prefix "${PWD}"
        g++ "${FILESDIR}"/graph.cpp -Iinclude -Llib64 -lmegengine -o graph
      run: LD_LIBRARY_PATH=lib64 ./graph cpu0
