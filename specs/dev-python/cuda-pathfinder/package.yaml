# yaml-language-server: $schema=../../package.schema.json
description: Finds CUDA's libraries and headers for Python programs
homepage: https://nvidia.github.io/cuda-python/
license: Apache-2.0

upstream:
  pypi: {name: cuda-pathfinder, wheels: true}
releases: {keep: 1}

build:
  wheel: {}

test:
  depend: dev-util/nvidia-cuda-toolkit
  sandbox: {gpu: write}
  commands:
    find the toolkit and use its cuBLAS: |
      "${EPYTHON}" "${FILESDIR}"/find-toolkit.py
