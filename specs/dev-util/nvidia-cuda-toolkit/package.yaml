# yaml-language-server: $schema=../../package.schema.json
extends: dev-util/cuda
description: NVIDIA CUDA Toolkit, as the system's default
slot: 0/${PV}
revision: 100

# The flags follow ::gentoo, whose packages expect the math libraries and their static forms.
use:
  static-libs: {default: true}
required-use: null
rdepend: |
  sys-process/numactl
  debugger? ( dev-libs/gmp sys-libs/ncurses arm64? ( dev-libs/expat ) )
  nsight? ( dev-libs/elfutils virtual/zlib )
  rdma? ( sys-cluster/rdma-core )

python:
  provides: cuda-toolkit
  contains: [
    nvidia-cublas, nvidia-cublas-cu*, nvidia-cuda-cccl*, nvidia-cuda-crt, nvidia-cuda-cupti*, nvidia-cuda-nvcc*,
    nvidia-cuda-nvdisasm, nvidia-cuda-nvrtc*, nvidia-cuda-runtime*, nvidia-cufft, nvidia-cufft-cu*, nvidia-cufile*,
    nvidia-curand*, nvidia-cusolver, nvidia-cusolver-cu*, nvidia-cusparse, nvidia-cusparse-cu*, nvidia-npp*,
    nvidia-nvfatbin*, nvidia-nvjitlink*, nvidia-nvjpeg, nvidia-nvjpeg-cu*, nvidia-nvtx*, nvidia-nvvm,
  ]
  flags: {cupti: profiler, nvidia-cuda-cupti*: profiler}

build:
  toolkit:
    default: true
    always: [cublas, cufft, cufile, curand, cusolver, cusparse, npp, nvjpeg, nvrtc]
