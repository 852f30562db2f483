# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: C++ templates for matrix products in CUDA
homepage: https://github.com/NVIDIA/cutlass
license: BSD
use:
  tools: Build the library of kernels and its profiler, which takes hours

upstream:
  github: NVIDIA/cutlass
live: true

cuda:
  majors: [12, 13]
build:
  cmake:
    options:
      CUTLASS_ENABLE_HEADERS_ONLY: $(usex !tools)
      CUTLASS_ENABLE_EXAMPLES: OFF
      CUTLASS_ENABLE_TESTS: OFF
      tools?:
        CUTLASS_NVCC_ARCHS: ${CUDAARCHS:-80}
    products:
      - {headers: cutlass/cutlass.h}
      - {use: tools, programs: cutlass_profiler}
