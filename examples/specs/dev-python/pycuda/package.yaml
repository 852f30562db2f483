# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: CUDA's driver API for Python
homepage: https://github.com/inducer/pycuda
license: Apache-2.0 MIT
keywords: ~amd64
use:
  examples:
restrict: "test? ( userpriv )"
rdepend: |
  dev-python/mako[${PYTHON_USEDEP}]
  dev-python/numpy:=[${PYTHON_USEDEP}]
  dev-python/platformdirs[${PYTHON_USEDEP}]
  dev-python/pytools[${PYTHON_USEDEP}]

# The ebuild clones the repository, because GitHub's archives lack pycuda's submodules.
upstream:
  git: https://github.com/inducer/pycuda.git

cuda:
  majors: [12, 13]
build:
  python: {backend: setuptools, extension: true}
phases:
  python_configure: |
    rm -f siteconf.py || die
    "${EPYTHON}" configure.py --cuda-root="${ESYSROOT}"/opt/cuda || die
  python_test:
    # Python would otherwise import this source folder, and not the package that was built.
    before: rm -rf pycuda || die
  python_install_all:
    after: use examples && dodoc -r examples

test:
  sandbox: {gpu: write}
  pytest:
    test: {timeout: 30m}
