# yaml-language-server: $schema=../../../../specs/package.schema.json
description: NumPy's and SciPy's arrays on a GPU
homepage: https://cupy.dev/
license: MIT
keywords: ~amd64
use:
  nccl: Communicate between GPUs
  test:
rdepend: |
  >=dev-python/numpy-2[${PYTHON_USEDEP}]
  nccl? ( dev-libs/nccl:= )
bdepend: |
  >=dev-python/cython-3[${PYTHON_USEDEP}]
  test? ( $(python_gen_cond_dep 'dev-python/scipy[${PYTHON_USEDEP}]' 3.12 3.13) )
globals: distutils_enable_tests pytest

# GitHub's archives lack its submodules.
upstream:
  git: https://github.com/cupy/cupy.git

cuda:
  majors: [12, 13]
build:
  python: {backend: setuptools, extension: true}
phases:
  cupy_targets: |
    local sm
    for sm in ${CUDAARCHS//;/ }; do
      printf 'arch=compute_%s,code=sm_%s;' "${sm%-*}" "${sm%-*}"
    done
  src_compile:
    before: |
      local targets
      targets=$(cupy_targets)
      [[ -n ${targets} ]] && local -x CUPY_NVCC_GENERATE_CODE=${targets%;}
  python_test:
    sandbox: {gpu: write}
    replace: |
      rm -rf cupy cupyx cupy_backends || die
      epytest -m "not slow and not multi_gpu" tests/cupy_tests/core_tests
