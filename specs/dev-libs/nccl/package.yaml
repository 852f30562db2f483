# yaml-language-server: $schema=../../package.schema.json
description: Collective communication between GPUs
homepage: https://developer.nvidia.com/nccl
license: Apache-2.0 BSD
slot: 0/$(ver_cut 1)
use:
  static-libs:
preamble: PYTHON_COMPAT=( python3_{12..14} )
inherit: python-any-r1
bdepend: ${PYTHON_DEPS}

upstream:
  github: {repo: NVIDIA/nccl, tag: "v${PV}-1"}
releases: {keep: 2}
python: {provides: nvidia-nccl-cu*}

cuda:
  majors: [12, 13]
  env: {NCCL_ROOT: .}
build:
  make:
    targets: src.build
    variables:
      CUDA_HOME: ${ESYSROOT}/opt/cuda
      CXX: $(cuda-gencode_host_compiler)
      VERBOSE: 1
    gencode: NVCC_GENCODE
    library: build
    products: {libraries: nccl, headers: nccl.h}

test:
  sandbox: {gpu: write}
  commands:
    reduce on one GPU:
      compile: nvcc "${FILESDIR}"/all-reduce.cpp -lnccl -o all-reduce
      run: ./all-reduce

overrides:
  ">=2.28":
    cuda:
      # NVIDIA's own builds have no code for older GPUs.
      limits: {sm: ">=60"}
  "<2.29":
    license: BSD
