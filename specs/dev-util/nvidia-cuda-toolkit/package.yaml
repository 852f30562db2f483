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
