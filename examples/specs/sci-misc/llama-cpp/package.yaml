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
# It installs its own copy of ggml, which is newer than ggml's last release.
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
      # It becomes an int in C++.
      LLAMA_BUILD_NUMBER: ${PV#0_pre}
      LLAMA_BUILD_EXAMPLES: OFF
      LLAMA_BUILD_TESTS: $(usex test)
      LLAMA_TESTS_INSTALL: OFF
      GGML_CUDA: $(usex cuda)
      GGML_OPENMP: $(usex openmp)
      # The build would download the server's web page, or its parts.
      LLAMA_BUILD_UI: OFF
      LLAMA_USE_PREBUILT_UI: OFF
      # The build would use these if it found them.
      LLAMA_OPENSSL: OFF
      GGML_CCACHE: OFF
      GGML_CUDA_NCCL: OFF
      # Without GGML_NATIVE, these instructions are on by default, whatever the processor has.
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
    # CMake asks for the GPUs, and goes on without them.
    sandbox: {gpu: predict}

test:
  sandbox: {gpu: write}
  # test-llama-archs makes a small model of each architecture, and compares the GPU's answers with the CPU's.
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
    # Without a GPU, the tests above use the CPU and pass.
    llama.cpp finds the GPU:
      use: cuda
      run: |
        "${S}"_build/bin/llama-cli --list-devices | grep CUDA0:
