# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Runs large language models
homepage: https://github.com/ggml-org/llama.cpp
license: MIT
use:
  cuda: Run on NVIDIA GPUs
  openmp:
  cpu_flags_x86_avx:
  cpu_flags_x86_avx2:
  cpu_flags_x86_bmi2:
  cpu_flags_x86_f16c:
  cpu_flags_x86_fma3:
  cpu_flags_x86_sse4_2:
# llama.cpp installs its own copy of ggml, which is newer than ggml's last release.
rdepend: "!sci-ml/ggml"
optional-libraries:
  reason: it comes with the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  github:
    repo: ggml-org/llama.cpp
    tag: {pattern: 'b(\d+)', version: 0_pre$1}
live: true
releases: {keep: 2}

cuda: {use: cuda, majors: [12, 13]}
build:
  cmake:
    options:
      # The build number must be a plain number, because the C++ code stores it in an int.
      LLAMA_BUILD_NUMBER: ${PV#0_pre}
      LLAMA_BUILD_EXAMPLES: OFF
      LLAMA_BUILD_TESTS: $(usex test)
      LLAMA_TESTS_INSTALL: OFF
      GGML_CUDA: $(usex cuda)
      GGML_OPENMP: $(usex openmp)
      # With these options on, the build would download the server's web interface, or parts of it.
      LLAMA_BUILD_UI: OFF
      LLAMA_USE_PREBUILT_UI: OFF
      # The build would use OpenSSL, ccache and NCCL if it found them on the system.
      LLAMA_OPENSSL: OFF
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
    products:
      - {libraries: llama, headers: llama.h, programs: [llama-cli, llama-server]}
      - {libraries: ggml-cuda, use: cuda}
phases:
  src_configure:
    # CMake tries to open the GPUs, and continues if it cannot.
    sandbox: {gpu: predict}

test:
  sandbox: {gpu: write}
  # test-llama-archs makes a small model of each model architecture, and compares the GPU's answers with the CPU's.
  ctest:
    jobs: 4
    skip:
      - tests: [test-arg-parser, test-download-model, test-tokenizers-ggml-vocabs]
        reason: needs the network
      - tests: [test-autorelease, test-backend-sampler, test-model-load-cancel, test-save-load-state,
          test-state-restore-fragmented, test-thread-safety]
        reason: needs a trained model
      - {tests: test-jinja-py, reason: needs Python's Jinja}
      - {tests: test-backend-ops, reason: "it is slow, and tests only ggml"}
  commands:
    # This command checks for the GPU, because the CTest tests use the CPU and pass if they find no GPU.
    llama.cpp finds the GPU:
      use: cuda
      run: |
        "${S}"_build/bin/llama-cli --list-devices | grep CUDA0:
