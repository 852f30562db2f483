# yaml-language-server: $schema=../../package.schema.json
description: Header-only C++ interface to cuDNN's graph API
homepage: https://github.com/NVIDIA/cudnn-frontend
license: MIT
slot: 0/$(ver_cut 1-2)
revision: 100
use:
  samples: Build and install the sample programs
rdepend: |
  dev-cpp/nlohmann_json
  >=dev-libs/cudnn-9:=
  samples? ( >=dev-cpp/catch-3:= >=dev-libs/cudnn-9.14 )
optional-libraries:
  reason: the samples take it from the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  github: NVIDIA/cudnn-frontend
releases: {keep: 1, pin: 1.16.1}

cuda:
  majors: [12, 13]
build:
  cmake:
    options:
      CUDNN_FRONTEND_BUILD_PYTHON_BINDINGS: OFF
      CUDNN_FRONTEND_BUILD_SAMPLES: $(usex samples)
      CUDNN_FRONTEND_BUILD_TESTS: $(usex test)
      CUDNN_FRONTEND_SKIP_JSON_LIB: OFF
      # cmake.eclass turns these off, and the samples include cuDNN through one.
      CMAKE_DISABLE_PRECOMPILE_HEADERS: OFF
      CUDAToolkit_ROOT: ${ESYSROOT}/opt/cuda
      CUDNN_PATH: ${CUDNN_PATH:-${ESYSROOT}/opt/cuda}
    products:
      - {headers: cudnn_frontend.h}
      - {use: samples, programs: [samples, legacy_samples]}
phases:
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
  src_install:
    after: |
      if use samples; then
        # Upstream's names do not say whose samples these are. They stay, as links.
        local name
        for name in samples legacy_samples; do
          mv "${ED}"/usr/bin/{"${name}","${PN}-${name/_/-}"} || die
          dosym "${PN}-${name/_/-}" "/usr/bin/${name}"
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
  uninstall: /usr/bin/tests
