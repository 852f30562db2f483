# yaml-language-server: $schema=../../package.schema.json
description: GPU-accelerated multiplication of matrices with structured sparsity
homepage: https://docs.nvidia.com/cuda/cusparselt/
license: NVIDIA-cuSPARSELt
slot: 0/$(ver_cut 1-2)
revision: 100
use:
  static-libs:

upstream:
  nvidia-redist: {product: cusparselt, component: libcusparse_lt}
releases:
  keep: 1
  # This release is kept for CUDA 12.
  pin: 0.8.1
python: {provides: nvidia-cusparselt-cu*}

cuda:
  env: {CUSPARSELT_ROOT: .}
  limits: {sm: ">=80"}
build:
  prebuilt:
    products: {libraries: cusparseLt, headers: cusparseLt.h}

test:
  sandbox: {gpu: write}
  commands:
    multiply a sparse matrix:
      compile: nvcc "${FILESDIR}"/multiply.cpp -lcusparseLt -lcusparse -o multiply
      run: ./multiply
