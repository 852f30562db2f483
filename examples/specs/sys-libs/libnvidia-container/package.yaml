# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Library that gives a container the host's NVIDIA GPUs
homepage: https://github.com/NVIDIA/libnvidia-container
license: Apache-2.0
slot: 0/$(ver_cut 1)
use:
  seccomp: {default: true}
rdepend: |
  net-libs/libtirpc:=
  sys-libs/libcap
  virtual/libelf:=
  seccomp? ( sys-libs/libseccomp )
bdepend: |
  dev-lang/go
  net-libs/rpcsvc-proto
  virtual/pkgconfig

upstream:
  github: NVIDIA/libnvidia-container
# Upstream's mk/nvidia-modprobe.mk would otherwise download this version of nvidia-modprobe during the build.
distfiles:
  - {url: "https://github.com/NVIDIA/nvidia-modprobe/archive/550.54.14.tar.gz", name: nvidia-modprobe-550.54.14.tar.gz}

build:
  make:
    variables:
      prefix: ${EPREFIX}/usr
      libdir: ${EPREFIX}/usr/$(get_libdir)
      REVISION: ${PV}
      WITH_LIBELF: "yes"
      WITH_SECCOMP: $(usex seccomp)
    products: {libraries: nvidia-container, programs: nvidia-container-cli}
phases:
  src_prepare:
    after: |
      local modprobe=deps/src/nvidia-modprobe-550.54.14
      mkdir -p deps/src || die
      mv "${WORKDIR}/${modprobe##*/}" "${modprobe}" || die
      patch -d "${modprobe}" -p1 < mk/nvidia-modprobe.patch || die
      touch "${modprobe}"/.download_stamp || die
