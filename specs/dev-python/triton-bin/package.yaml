# yaml-language-server: $schema=../../package.schema.json
description: Language and compiler for GPU kernels that are written in Python
homepage: https://triton-lang.org/
# The wheel also has LLVM, pybind11, AMD's device libraries, and NVIDIA's ptxas, CUPTI, libdevice and headers.
license: MIT Apache-2.0-with-LLVM-exceptions BSD NVIDIA-CUDA UoI-NCSA
restrict: bindist mirror
# triton needs no CUDA toolkit. triton compiles its launchers with gcc and Python's headers, which every Gentoo system
# has.
rdepend: virtual/zlib
globals: |
  # Only triton loads its copies of CUPTI, so Portage must not take them for the toolkit's.
  PROVIDES_EXCLUDE="*/triton/backends/*"

upstream:
  pypi: {name: triton, wheels: true}
# PyTorch needs an exact version of triton, which is often the release before the newest.
releases: {keep: 2}

build:
  wheel: {}

test:
  sandbox: {gpu: write}
  commands:
    compile and launch a kernel: |
      "${EPYTHON}" "${FILESDIR}"/softmax.py
