# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: VA-API on top of NVIDIA's video decoder
homepage: https://github.com/elFarto/nvidia-vaapi-driver
license: MIT
rdepend: |
  media-libs/gst-plugins-bad
  media-libs/libglvnd
  >=media-libs/libva-1.8
  x11-libs/libdrm
depend: ">=media-libs/nv-codec-headers-11.1.5.1"
bdepend: virtual/pkgconfig

upstream:
  github: elFarto/nvidia-vaapi-driver

build:
  meson:
