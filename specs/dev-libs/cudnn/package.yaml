# yaml-language-server: $schema=../../package.schema.json
description: GPU-accelerated primitives for deep neural networks
homepage: https://developer.nvidia.com/cudnn
license: NVIDIA-cuDNN
slot: 0/$(ver_cut 1-3)
revision: 100
use:
  static-libs:
rdepend: virtual/zlib

upstream:
  nvidia-redist: {product: cudnn, component: cudnn, ignore: [cudnn_jit, cudnn_samples]}
releases:
  keep: 1
  # 8.9.5 is for Jetson. 8.9.7 is the last cuDNN 8. 9.10.2 is the last release for CUDA 11 and for sm_70.
  # 9.14.0 was tested on a GPU. 9.22.0 is the overlay's newest release for CUDA 13 on driver 580.
  pin: [8.9.5, 8.9.7, 9.10.2, 9.14.0, 9.22.0]
python: {provides: nvidia-cudnn-cu*}

cuda:
  env: {CUDNN_LIB: ., CUDNN_PATH: ., CUDNN_ROOT_DIR: .}
  limits: {sm: ">=50"}
build:
  prebuilt:
    products:
      libraries: [cudnn, cudnn_adv, cudnn_cnn, cudnn_graph, cudnn_ops]
      headers: [cudnn.h, cudnn_version.h]

test:
  sandbox: {gpu: write}
  commands:
    cudnn_ops takes a softmax:
      compile: nvcc "${FILESDIR}"/softmax.cpp -lcudnn -o softmax
      run: ./softmax
    cudnn_cnn convolves an image:
      compile: nvcc "${FILESDIR}"/convolve.cpp -lcudnn -o convolve
      run: ./convolve
    cudnn_adv runs a recurrent network:
      compile: nvcc "${FILESDIR}"/recurrent.cpp -lcudnn -o recurrent
      run: ./recurrent
    a precompiled engine of cuDNN runs a graph:
      compile: nvcc -std=c++17 "${FILESDIR}"/engines.cpp -lcudnn -o engines
      run: ./engines precompiled
    a run-time engine of cuDNN runs a graph:
      compile: nvcc -std=c++17 "${FILESDIR}"/engines.cpp -lcudnn -o engines
      run: ./engines run-time
      skip: {sm: "<80", reason: not every release fuses operations on GPUs before Ampere}

overrides:
  8:
    build:
      prebuilt:
        products:
          libraries: [cudnn, cudnn_adv_infer, cudnn_cnn_infer, cudnn_ops_infer]
  8.9.5:
    cuda: {jetson: true}
  ">=9.11":
    cuda:
      limits: {sm: ">=75"}
  ">=9.26":
    cuda:
      limits: [{sm: ">=75"}, {cuda: 13, min-driver: 615.71.09}]
