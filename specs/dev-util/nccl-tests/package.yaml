# yaml-language-server: $schema=../../package.schema.json
description: Checks and benchmarks of NCCL's collective operations
homepage: https://github.com/NVIDIA/nccl-tests
license: BSD
rdepend: dev-libs/nccl:=

upstream:
  github: NVIDIA/nccl-tests
releases: {keep: 1}

cuda:
  majors: [12, 13]
build:
  make:
    variables:
      CUDA_HOME: ${ESYSROOT}/opt/cuda
      NCCL_HOME: ${ESYSROOT}/opt/cuda
      CXX: $(cuda-gencode_host_compiler)
      VERBOSE: 1
    gencode: NVCC_GENCODE
    install: {programs: build/*_perf}
    products: {programs: [all_reduce_perf, sendrecv_perf]}

test:
  sandbox: {gpu: write}
  commands:
    each collective on one GPU: |
      for program in "${S}"/build/*_perf; do
        "${program}" --minbytes 1K --maxbytes 1M --stepfactor 32 --ngpus 1 | tee output
        grep 'Out of bounds values : 0 OK' output
      done
