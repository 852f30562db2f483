# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Tensor library for machine learning
homepage: https://github.com/ggml-org/ggml
license: MIT
slot: 0/${PV}
use:
  cuda: Run on NVIDIA GPUs
  rocm: Run on AMD GPUs
preamble: ROCM_VERSION=6.3
inherit: rocm
required-use: rocm? ( ${ROCM_REQUIRED_USE} )
rdepend: |
  rocm? (
    >=dev-util/hip-${ROCM_VERSION}:=
    >=sci-libs/hipBLAS-${ROCM_VERSION}:=[${ROCM_USEDEP}]
  )

upstream:
  github: ggml-org/ggml

cuda: {use: cuda, majors: [12, 13]}
build:
  cmake:
    options:
      GGML_NATIVE: OFF
      GGML_BUILD_TESTS: $(usex test)
      GGML_CUDA: $(usex cuda)
      GGML_HIP: $(usex rocm)
      rocm?:
        AMDGPU_TARGETS: $(get_amdgpu_flags)
    products: {libraries: ggml, headers: ggml.h}
phases:
  src_configure:
    before: use rocm && rocm_use_hipcc

test:
  sandbox: {gpu: write}
  ctest: {timeout: 60m}
