# yaml-language-server: $schema=overlay.schema.json
name: nvidia-stack
masters: [gentoo]
# NVIDIA publishes SHA-256 digests, so with SHA256 a bump downloads no archive. Gentoo itself uses [BLAKE2B, SHA512].
hashes: [SHA256]
arches: [amd64, arm64]
cuda:
  toolkit: dev-util/nvidia-cuda-toolkit
  majors: [11, 12, 13]
test:
  image: docker.io/gentoo/stage3:latest
  accept-licenses: []
  matrix:
    # Each version is tested with its oldest and newest CUDA release. `nightly --budget` tests the others in turn.
    cuda: edges
    use-sets: [default]
