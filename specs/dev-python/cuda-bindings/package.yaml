# yaml-language-server: $schema=../../package.schema.json
description: Python bindings for CUDA's driver, runtime and compilers
homepage: https://nvidia.github.io/cuda-python/
license: Apache-2.0

upstream:
  pypi: {name: cuda-bindings, wheels: true}
# A release has the same major version as the CUDA that it loads.
releases: {keep: 1, within: 13}

cuda:
  majors: [13]
build:
  wheel: {}

test:
  sandbox: {gpu: write}
  commands:
    compile and launch a kernel: |
      "${EPYTHON}" "${FILESDIR}"/launch.py
