# yaml-language-server: $schema=../../package.schema.json
description: Header-only C++ interface to cuDNN's graph API
homepage: https://github.com/NVIDIA/cudnn-frontend
license: MIT python? ( Apache-2.0 )
slot: 0/$(ver_cut 1-2)
revision: 100
use:
  python: Build the Python module, cudnn
  samples: Build and install the sample programs
preamble: PYTHON_COMPAT=( python3_{12..14} )
inherit: python-single-r1
required-use: python? ( ${PYTHON_REQUIRED_USE} )
depend: python? ( $(python_gen_cond_dep "dev-python/pybind11[\${PYTHON_USEDEP}]") )
rdepend: |
  dev-cpp/nlohmann_json
  >=dev-libs/cudnn-9:=
  python? ( ${PYTHON_DEPS} )
  samples? ( >=dev-cpp/catch-3:= >=dev-libs/cudnn-9.14 )
optional-libraries:
  reason: the samples take this library from the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  github:
    repo: NVIDIA/cudnn-frontend
    # This early tag has the version number of cuDNN instead of the frontend's own.
    ignore: v8\.1\.0-beta
# The build needs one header of DLPack, at the version in dlpack_version.txt. ::gentoo has no package for DLPack.
distfiles:
  - {url: "https://github.com/dmlc/dlpack/archive/refs/tags/v1.1.tar.gz", name: dlpack-1.1.tar.gz, use: python}
releases: {keep: 1, pin: 1.16.1}

cuda:
  majors: [12, 13]
build:
  cmake:
    options:
      CUDNN_FRONTEND_BUILD_PYTHON_BINDINGS: $(usex python)
      CUDNN_FRONTEND_BUILD_SAMPLES: $(usex samples)
      CUDNN_FRONTEND_BUILD_TESTS: $(usex test)
      CUDNN_FRONTEND_SKIP_JSON_LIB: OFF
      # cmake.eclass turns precompiled headers off, but the samples include cuDNN through a precompiled header.
      CMAKE_DISABLE_PRECOMPILE_HEADERS: OFF
      CUDAToolkit_ROOT: ${ESYSROOT}/opt/cuda
      CUDNN_PATH: ${CUDNN_PATH:-${ESYSROOT}/opt/cuda}
      python?:
        CUDNN_FRONTEND_FETCH_PYBINDS_IN_CMAKE: OFF
        Python_EXECUTABLE: ${PYTHON}
    products:
      - {headers: cudnn_frontend.h}
      - {use: samples, programs: [samples, legacy_samples]}
phases:
  pkg_setup: use python && python-single-r1_pkg_setup
  src_prepare:
    after: |
      rm -r include/cudnn_frontend/thirdparty || die
      sed -i 's|"cudnn_frontend/thirdparty/nlohmann/json.hpp"|<nlohmann/json.hpp>|' \
        include/cudnn_frontend_utils.h || die

      sed -i -E 's/-Werror( |$)//' {.,test/cpp,samples/*/}/CMakeLists.txt || die

      # Let each consumer find its own toolkit, so that one in a slot does not get /opt/cuda's headers.
      # shellcheck disable=SC2016
      sed -i 's|^    ${CUDAToolkit_INCLUDE_DIRS}|"$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>"|' CMakeLists.txt || die
      cat >> cudnn_frontend-config.cmake.in <<-'EOF' || die
        include(CMakeFindDependencyMacro)
        find_dependency(CUDAToolkit)
        set_property(TARGET cudnn_frontend APPEND PROPERTY INTERFACE_LINK_LIBRARIES CUDA::toolkit)
      EOF

      if use python; then
        # DLPack's own build is not used, because that build would install DLPack.
        local dlpack="add_library(dlpack INTERFACE)\ninclude_directories(${WORKDIR}/dlpack-1.1/include)"
        sed -i "s|FetchContent_MakeAvailable(dlpack)|${dlpack}|" python/CMakeLists.txt || die
      fi
  src_install:
    after: |
      use python && python_domodule "${BUILD_DIR}"/cudnn

      if use samples; then
        # Upstream's names do not say whose samples these are.
        local name
        for name in samples legacy_samples; do
          mv "${ED}"/usr/bin/{"${name}","${PN}-${name/_/-}"} || die
        done
      fi

test:
  depend: |
    >=dev-cpp/catch-3
    >=dev-libs/cudnn-9.14
  sandbox: {gpu: write}
  catch2:
    bin/tests:
      skip:
        - tests: [Graph key, Graph key dynamic shape]
          sm: [52, 86]
          reason: reported failing on these GPUs by the Gentoo maintainers
        - tests: sdpa backward graph serialization
          sm: 86
          reason: reported failing on this GPU by the Gentoo maintainers
    bin/samples: {use: samples, timeout: 60m}
    bin/legacy_samples: {use: samples, timeout: 30m}
  commands:
    make a handle from Python:
      use: python
      run: |
        PYTHONPATH=${S}_build "${EPYTHON}" -B -c 'import cudnn; cudnn.destroy_handle(cudnn.create_handle())'
  uninstall: /usr/bin/tests

overrides:
  # The samples take about 4 minutes to build, so the samples of the pinned version run only on request.
  ">1.16.1":
    phases:
      src_test:
        before: |
          # Each sample has a process of its own, and CUDA starts sooner with one queue to the GPU than with eight.
          local -x CUDA_DEVICE_MAX_CONNECTIONS=1
    test:
      use-sets: [default, samples]
      catch2:
        bin/samples:
          jobs: 8
          timeout: 5m
          skip:
            - tests: [Convolution fprop large, Benchmark conv graph API runtimes]
              reason: too slow for every night; each was stopped after 70 s on an H200
        bin/legacy_samples: {jobs: 16, timeout: 5m}
