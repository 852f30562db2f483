# yaml-language-server: $schema=../../package.schema.json
description: NVIDIA's optimiser and runtime for deep learning inference
homepage: https://developer.nvidia.com/tensorrt
license: NVIDIA-TensorRT
slot: 0/$(ver_cut 1)
use:
  static-libs:
  windows-engines: Install what the builder needs to make engines for Windows, about 1 GB
inherit: optfeature

upstream:
  page:
    url:
      - https://developer.nvidia.com/tensorrt/download/10x
      - https://developer.nvidia.com/tensorrt/download/11x
      # The pages above may need a login. The files below name the archives of the newest release.
      - https://raw.githubusercontent.com/NVIDIA/TensorRT/main/README.md
      - https://raw.githubusercontent.com/NVIDIA/TensorRT/main/docker/ubuntu-24.04.Dockerfile
      - https://raw.githubusercontent.com/NVIDIA/TensorRT/main/docker/ubuntu-24.04-aarch64.Dockerfile
      - https://raw.githubusercontent.com/NVIDIA/TensorRT/main/docker/ubuntu-cross-aarch64.Dockerfile
    base: https://developer.nvidia.com/downloads/compute/machine-learning/
    files:
      amd64: tensorrt/[\d.]+/tars/TensorRT-(Enterprise-)?(?<version>[\d.]+)[.-]Linux[.-]x86_64(-gnu)?[.-]cuda-(?<cuda>\d+)[\w.-]+\.tar\.(gz|zst)
      arm64: tensorrt/[\d.]+/tars/TensorRT-(Enterprise-)?(?<version>[\d.]+)[.-](Linux|Ubuntu-[\d.]+)[.-]aarch64(-gnu)?[.-]cuda-(?<cuda>\d+)[\w.-]+\.tar\.(gz|zst)
      jetson: tensorrt/[\d.]+/tars/TensorRT-(?<version>[\d.]+)\.l4t\.aarch64-gnu\.cuda-(?<cuda>\d+)[\w.-]+\.tar\.gz
releases: {series: 1, keep: 1, pin: 10.5.0}

cuda:
  env: {TRT_ROOT_DIR: ., TENSORRT_ROOT: .}
  limits: {sm: ">=75"}
build:
  prebuilt:
    # libnvinfer opens its builder resources by file name, and ld.so.cache does not have those names.
    runpath: $ORIGIN
    keep: cmake
    docs: doc/Acknowledgements.txt
    products:
      libraries: [
        nvinfer, nvinfer_builder_resource_ptx, nvinfer_dispatch, nvinfer_lean, nvinfer_plugin, nvinfer_vc_plugin,
        nvonnxparser,
      ]
      headers: [NvInfer.h, NvOnnxParser.h]
      programs: trtexec
phases:
  src_prepare:
    after: |
      if ! use windows-engines; then
        rm -f ./*/lib/libnvinfer_builder_resource_win* || die
      fi
  pkg_postinst: |
    # These plugins open libcudnn.so.8 when they are used. No other part of TensorRT needs cuDNN.
    optfeature "the plugins for instance and group normalisation" "=dev-libs/cudnn-8*"

test:
  sandbox: {gpu: write}
  commands:
    run trtexec: trtexec --help
    TensorRT builds and runs an engine:
      compile: nvcc -std=c++17 "${FILESDIR}"/engine.cpp -lnvinfer -o engine
      run: ./engine

overrides:
  "<10.14":
    build:
      prebuilt:
        products:
          libraries: [
            nvinfer, nvinfer_builder_resource, nvinfer_dispatch, nvinfer_lean, nvinfer_plugin, nvinfer_vc_plugin,
            nvonnxparser,
          ]
  "<10.16":
    mask: Affected by CVE-2026-24188. Use 10.16.1 or newer.
  "<10.5":
    cuda:
      limits: {sm: ">=70"}
  10.5:
    cuda: {jetson: true}
  ">=11":
    use: {static-libs: null}
