# yaml-language-server: $schema=../../package.schema.json
description: GPU-accelerated lossless compression
homepage: https://developer.nvidia.com/nvcomp
license: NVIDIA-nvCOMP
slot: 0/$(ver_cut 1)
use:
  static-libs:

upstream:
  nvidia-redist: {product: nvcomp, component: nvcomp}
releases: {keep: 1}

cuda:
  # These limits follow from the GPU code in nvCOMP's libraries.
  limits: [{sm: ">=70"}, {cuda: 13, sm: ">=75"}]
build:
  prebuilt:
    products: {libraries: nvcomp, headers: nvcomp.h}

test:
  sandbox: {gpu: write}
  commands:
    compress and restore:
      compile: nvcc -std=c++17 "${FILESDIR}"/round-trip.cpp -lnvcomp -o round-trip
      run: ./round-trip
