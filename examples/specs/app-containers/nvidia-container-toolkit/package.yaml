# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Lets container engines use NVIDIA GPUs
homepage: https://github.com/NVIDIA/nvidia-container-toolkit
license: Apache-2.0
inherit: go-module
rdepend: ~sys-libs/libnvidia-container-${PV}

upstream:
  github: NVIDIA/nvidia-container-toolkit

build:
  make:
    targets: cmds
    install:
      programs: [nvidia-cdi-hook, nvidia-container-runtime*, nvidia-ctk]
    products: {programs: nvidia-ctk}
phases:
  pkg_postinst: elog "Describe your GPUs with nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"
