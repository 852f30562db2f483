# yaml-language-server: $schema=../../package.schema.json
extends: dev-util/cuda
description: NVIDIA CUDA Toolkit, as the system's default
slot: 0/${PV}
revision: 100

# As in ::gentoo, whose packages expect the math libraries and their static forms.
use:
  static-libs: {default: true}
required-use: null
rdepend: |
  sys-process/numactl
  debugger? ( dev-libs/gmp sys-libs/ncurses arm64? ( dev-libs/expat ) )
  nsight? ( dev-libs/elfutils virtual/zlib )
  rdma? ( sys-cluster/rdma-core )

build:
  toolkit:
    default: true
    always: [cublas, cufft, cufile, curand, cusolver, cusparse, npp, nvjpeg, nvrtc]

test:
  # These flags do not exist here, so their tests always run.
  commands:
    cuBLAS and NVBLAS multiply matrices: {use: null}
    cuBLASLt multiplies matrices: {use: null}
    cuFFT and cuFFTW transform a signal: {use: null}
    cuRAND generates a sequence: {use: null}
    cuSOLVER and cuSOLVERMg solve equations: {use: null}
    cuSPARSE multiplies a vector: {use: null}
    NPP processes an image: {use: null}
    nvJPEG encodes and decodes an image: {use: null}
    NVRTC compiles a kernel: {use: null}
    nvJitLink links a kernel and nvFatbin packs it: {use: null}
