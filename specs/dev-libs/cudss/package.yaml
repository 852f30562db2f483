# yaml-language-server: $schema=../../package.schema.json
description: GPU-accelerated direct solver for sparse linear systems
homepage: https://developer.nvidia.com/cudss
license: NVIDIA-cuDSS
slot: 0/$(ver_cut 1-2)
revision: 100
use:
  static-libs:
optional-libraries:
  reason: only the communication layers, which a program loads by name, need NCCL or Open MPI
  names: [libmpi.so.40, libnccl.so.2]

upstream:
  nvidia-redist: {product: cudss, component: libcudss}
releases: {keep: 1}
python: {provides: nvidia-cudss-cu*}

cuda:
  env: {CUDSS_DIR: .}
  limits: [{cuda: 12, sm: ">=50"}, {cuda: 13, sm: ">=75"}]
build:
  prebuilt:
    products: {libraries: cudss, headers: cudss.h}

test:
  sandbox: {gpu: write}
  commands:
    cuDSS solves sparse equations:
      compile: nvcc "${FILESDIR}"/solve.cpp -lcudss -o solve
      run: ./solve
