# yaml-language-server: $schema=../../package.schema.json
description: Tensors and neural networks in Python, as upstream builds them for CUDA
homepage: https://pytorch.org/
# The wheel's own licence list omits gcc's libgomp, parts of CUDA and NVSHMEM, and Intel's MKL or NVIDIA's NVPL.
license: >-
  BSD Apache-2.0 Apache-2.0-with-LLVM-exceptions BSD-2 Boost-1.0 MIT GPL-3+ gcc-runtime-library-exception-3.1
  NVIDIA-CUDA NVIDIA-NVSHMEM amd64? ( ISSL ) arm64? ( NVIDIA-NVPL )
restrict: bindist mirror
# Without NumPy, every import of torch prints a warning.
rdepend: |
  !sci-ml/caffe2
  !sci-ml/pytorch
  dev-python/numpy[${PYTHON_USEDEP}]
  dev-python/setuptools[${PYTHON_USEDEP}]
  arm64? ( virtual/zlib )
python:
  # 2.11 asks for a setuptools that still has pkg_resources, and never imports that module.
  drop: setuptools
globals: |
  # Only PyTorch loads its copies of these, so Portage must not take them for gcc's.
  PROVIDES_EXCLUDE="libgfortran.so.* libgomp.so.*"

upstream:
  pypi: {name: torch, wheels: true}
releases:
  keep: 1
  # This release passed its tests on a GPU.
  pin: 2.11.0

cuda:
  majors: [13]
  # The wheels have no PTX for later GPUs.
  # The amd64 wheels have machine code for sm_75, but they link to cuSPARSELt, which needs sm_80 or later.
  limits: {sm: 80-129}
build:
  wheel: {}
phases:
  src_prepare:
    after: |
      # pytest takes its tests from the source folder.
      cp "${FILESDIR}"/test_gpu.py . || die
  python_compile:
    after: |
      # torch loads any of NVIDIA's wheels that it finds on sys.path, even when it has our libraries.
      local module
      module=${BUILD_DIR}/install$(python_get_sitedir)/torch/__init__.py
      sed -Ei 's/^( +)_preload_cuda_deps\((required=False)?\)$/\1pass  # no wheels/' "${module}" || die
      grep -q '# no wheels$' "${module}" || die "torch now loads NVIDIA's wheels in another way"
      "${EPYTHON}" -m compileall -fq -o0 -o1 -o2 -s "${BUILD_DIR}/install" -p / "${module}" || die

test:
  # PyTorch uses ninja to build an extension.
  depend: app-alternatives/ninja
  sandbox: {gpu: write}
  pytest:
    test_gpu.py:
  commands:
    run a CUDA extension:
      compile: |
        "${EPYTHON}" "${FILESDIR}"/build-extension.py
      run: |
        "${EPYTHON}" "${FILESDIR}"/run-extension.py
