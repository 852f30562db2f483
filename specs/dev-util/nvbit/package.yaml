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
    assets:
      amd64: nvbit-Linux-x86_64-${PV}.tar.bz2
      arm64: nvbit-Linux-aarch64-${PV}.tar.bz2
# 1.5.5 is the last release for CUDA 11.
releases: {keep: 1, pin: 1.5.5}

# No archive after 1.5.5 has been tested. The limits of the later releases are from upstream's README.
cuda:
  majors: [12, 13]
  limits: {sm: 35-121}
build:
  prebuilt:
    # NVBit gets its own prefix, because it has its own cuda.h. The tools look for ../../core.
    install:
      - &core {from: core, to: /opt/nvbit/core}
      # The tools that users write also include these CMake files.
      - {from: tools/cmake, to: /opt/nvbit/tools/cmake}
      - &tools {from: tools, to: /opt/nvbit/tools, use: examples}
      - &test-apps {from: test-apps, to: /opt/nvbit/test-apps, use: examples}
    docs: [EULA.txt, README.md]
    products: {libraries: nvbit, headers: [nvbit.h, nvbit_tool.h]}

test:
  depend: ">=dev-build/cmake-3.29"
  sandbox: {gpu: write}
  commands:
    count a kernel's instructions:
      compile: |
        cmake -S "${S}"/tools/instr_count -B . -DNVBIT_TOOL_CUDA_ARCHITECTURES="${CUDAARCHS:-all-major}"
        cmake --build .
        nvcc -arch=all-major "${S}"/test-apps/vectoradd/vectoradd.cu -o vectoradd
      run: LD_PRELOAD=./instr_count.so ./vectoradd | grep 'kernel instructions'

overrides:
  # In these releases, the tools are built with Makefiles.
  "<1.8.1":
    cuda:
      majors: [12]
      limits: {sm: 35-121, max-driver: 575}
    build:
      prebuilt:
        install: [*core, *tools, *test-apps]
    phases:
      src_prepare:
        after: |
          # nvcc cannot read gcc 14's headers as C++11.
          sed -i 's/-std=c++11/-std=c++17/' tools/*/Makefile || die
    test:
      depend: null
      commands:
        count a kernel's instructions:
          compile: |
            cp -r "${S}"/. .
            make -C tools/instr_count ARCH=all-major
            make -C test-apps/vectoradd
          run: LD_PRELOAD=tools/instr_count/instr_count.so test-apps/vectoradd/vectoradd | grep 'kernel instructions'
  "<1.7.5":
    cuda:
      limits: {sm: 35-90, max-driver: 555}
  "<1.7":
    # Upstream tested the arm64 build only on Jetsons that no CUDA toolkit in this overlay supports.
    keywords: ["-*", ~amd64]
    cuda:
      majors: [11, 12]
      limits: {sm: 35-86, max-driver: 510}
    phases:
      src_prepare:
        after: |
          # CUDA 12 cannot compile for sm_35, and refuses a register limit on instrumentation code.
          sed -i 's/^ARCH?=35/ARCH?=52/; s/sm_35/sm_52/; s/ -maxrregcount=24//' {tools,test-apps}/*/Makefile || die
          # nvcc cannot read gcc 14's headers as C++11.
          sed -i 's/-std=c++11/-std=c++17/' tools/*/Makefile || die
    test:
      commands:
        count a kernel's instructions:
          compile: |
            cp -r "${S}"/. .
            # These Makefiles take only one architecture, and the build does not know the GPU.
            sed -i 's/-arch=sm_[^ ]*/-arch=all-major/' tools/instr_count/Makefile test-apps/vectoradd/Makefile
            make -C tools/instr_count
            make -C test-apps/vectoradd
