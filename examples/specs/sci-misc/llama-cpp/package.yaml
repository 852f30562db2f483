# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Runs large language models
homepage: https://github.com/ggml-org/llama.cpp
license: MIT
use:
  cuda: Run on NVIDIA GPUs
  examples:
rdepend: "!sci-ml/ggml"

upstream:
  github:
    repo: ggml-org/llama.cpp
    tag: {pattern: 'b(\d+)', version: 0_pre$1}
# Without this file, the examples' build would download it.
distfiles:
  - url: https://huggingface.co/ggml-org/tiny-llamas/resolve/99dd1a73db5a37100bd4ae633f4cfce6560e1567/stories15M-q4_0.gguf
    use: examples
live: true
releases: {keep: 2}

cuda: {use: cuda, majors: [12, 13]}
build:
  cmake:
    options:
      GGML_NATIVE: OFF
      GGML_CUDA: $(usex cuda)
      LLAMA_BUILD_NUMBER: ${PV}
      LLAMA_BUILD_EXAMPLES: $(usex examples)
      LLAMA_BUILD_TESTS: OFF
    products: {libraries: llama, programs: llama-cli}
phases:
  src_prepare:
    after: |
      if use examples; then
        install -Dt "${BUILD_DIR}"/tinyllamas "${DISTDIR}"/stories15M-q4_0.gguf || die
      fi
