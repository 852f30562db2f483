# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Tensor library for machine learning
homepage: https://github.com/ggml-org/ggml
license: MIT
slot: 0/${PV}
use:
  cuda: Run on NVIDIA GPUs
  rocm: Run on AMD GPUs
  openmp:
  cpu_flags_x86_avx:
  cpu_flags_x86_avx2:
  cpu_flags_x86_bmi2:
  cpu_flags_x86_f16c:
  cpu_flags_x86_fma3:
  cpu_flags_x86_sse4_2:
preamble: ROCM_VERSION=6.3
inherit: rocm
required-use: rocm? ( ${ROCM_REQUIRED_USE} )
rdepend: |
  rocm? (
    >=dev-util/hip-${ROCM_VERSION}:=
    >=sci-libs/hipBLAS-${ROCM_VERSION}:=[${ROCM_USEDEP}]
  )
optional-libraries:
  reason: it comes with the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  github: ggml-org/ggml

cuda: {use: cuda, majors: [12, 13]}
build:
  cmake:
    options:
      GGML_BUILD_EXAMPLES: OFF
      GGML_BUILD_TESTS: $(usex test)
      GGML_CUDA: $(usex cuda)
      GGML_HIP: $(usex rocm)
      GGML_OPENMP: $(usex openmp)
      # The build would use ccache and NCCL if it found them on the system.
      GGML_CCACHE: OFF
      GGML_CUDA_NCCL: OFF
      # With GGML_NATIVE off, the build turns these CPU instructions on by default, even if the processor lacks them.
      GGML_NATIVE: OFF
      GGML_AVX: $(usex cpu_flags_x86_avx)
      GGML_AVX2: $(usex cpu_flags_x86_avx2)
      GGML_BMI2: $(usex cpu_flags_x86_bmi2)
      GGML_F16C: $(usex cpu_flags_x86_f16c)
      GGML_FMA: $(usex cpu_flags_x86_fma3)
      GGML_SSE42: $(usex cpu_flags_x86_sse4_2)
      rocm?:
        AMDGPU_TARGETS: $(get_amdgpu_flags)
    products:
      - {libraries: ggml, headers: ggml.h}
      - {libraries: ggml-cuda, use: cuda}
phases:
  src_configure:
    # CMake tries to open the GPUs, and continues if it cannot.
    sandbox: {gpu: predict}
    before: use rocm && rocm_use_hipcc

test:
  sandbox: {gpu: write}
  ctest:
    skip: {tests: test-backend-ops, reason: "it is slow, and passes if it finds no GPU"}
  commands:
    the GPU computes what the CPU does:
      use: cuda
      run: |
        "${S}"_build/bin/test-backend-ops -b CUDA0 -o MUL_MAT,RMS_NORM,ROPE,SOFT_MAX | tee log
        grep 'Backend CUDA0: .*OK' log
