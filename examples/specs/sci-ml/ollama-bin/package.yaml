# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Runs large language models, as upstream builds it
homepage: https://ollama.com/
license: MIT
keywords: ["-*", ~amd64, ~arm64]
use:
  cuda: Keep the libraries for NVIDIA GPUs
  rocm: Add the libraries for AMD GPUs
required-use: rocm? ( amd64 )
restrict: mirror strip
inherit: unpacker
bdepend: app-arch/zstd
globals: QA_PREBUILT="*"

upstream:
  github:
    repo: ollama/ollama
    assets: {amd64: ollama-linux-amd64.tar.zst, arm64: ollama-linux-arm64.tar.zst}
distfiles:
  - {url: "https://github.com/ollama/ollama/releases/download/v${PV}/ollama-linux-amd64-rocm.tar.zst", use: rocm}
source-dir: .

phases:
  src_install: |
    use cuda || rm -r lib/ollama/cuda_v* || die
    dodir /opt/ollama
    cp -a bin lib "${ED}"/opt/ollama || die
    dosym -r /opt/ollama/bin/ollama /usr/bin/ollama
