# yaml-language-server: $schema=../../package.schema.json
description: GPU-accelerated tensor contraction, reduction and permutation
homepage: https://developer.nvidia.com/cutensor
license: NVIDIA-cuTENSOR
slot: 0/$(ver_cut 1)
use:
  static-libs:
optional-libraries:
  reason: only cuTENSORMp, for several processes, needs dev-libs/nccl
  names: libnccl.so.2

upstream:
  nvidia-redist: {product: cutensor, component: libcutensor}
releases:
  keep: 1
  # 2.2.0 is the last release for CUDA 11.
  pin: 2.2.0
python: {provides: cutensor-cu*}

cuda:
  env: {CUTENSOR_ROOT: .}
  limits: {sm: ">=75"}
build:
  prebuilt:
    products: {libraries: [cutensor, cutensorMg], headers: cutensor.h}

test:
  sandbox: {gpu: write}
  commands:
    cuTENSOR contracts tensors:
      compile: nvcc "${FILESDIR}"/contract.cpp -lcutensor -o contract
      run: ./contract

overrides:
  # These releases have one archive, with a folder below lib for each CUDA major version.
  ">=2 <2.3":
    cuda: {majors: [11, 12], limits: {sm: ">=60"}}
