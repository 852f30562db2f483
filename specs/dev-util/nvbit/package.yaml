# yaml-language-server: $schema=../../package.schema.json
description: Dynamic binary instrumentation for NVIDIA GPUs
homepage: https://github.com/NVlabs/NVBit
license: NVIDIA-NVBit
use:
  examples: Install the sources of the example tools, and a program to try them on

upstream:
  github:
    repo: NVlabs/NVBit
    tag: ["${PV}", "v${PV}"]
    assets: {amd64: "nvbit-Linux-x86_64-${PV}.tar.bz2"}
# Later releases have other limits and build their tools otherwise.
releases: {within: "<1.6"}

cuda:
  majors: [11, 12]
  limits: {sm: 35-86, max-driver: 510}
build:
  prebuilt:
    # Its own prefix, since it brings a cuda.h. The tools' Makefiles look for ../../core.
    install:
      - {from: core, to: /opt/nvbit/core}
      - {from: tools, to: /opt/nvbit/tools, use: examples}
      - {from: test-apps, to: /opt/nvbit/test-apps, use: examples}
    docs: [EULA.txt, README.md]
    products: {libraries: nvbit, headers: [nvbit.h, nvbit_tool.h]}
phases:
  src_prepare:
    after: |
      # CUDA 12 cannot compile for sm_35, and refuses a register limit on instrumentation code.
      sed -i 's/^ARCH?=35/ARCH?=52/; s/sm_35/sm_52/; s/ -maxrregcount=24//' {tools,test-apps}/*/Makefile || die
      # nvcc cannot read gcc 14's headers as C++11.
      sed -i 's/-std=c++11/-std=c++17/' tools/*/Makefile || die

test:
  sandbox: {gpu: write}
  commands:
    count a kernel's instructions: |
      cp -r "${S}"/. .
      make -C tools/instr_count ARCH="$(__nvcc_device_query | cut -d, -f1)"
      make -C test-apps/vectoradd
      LD_PRELOAD=tools/instr_count/instr_count.so test-apps/vectoradd/vectoradd | grep 'kernel instructions'
