# yaml-language-server: $schema=../../package.schema.json
description: NumPy's and SciPy's arrays on a GPU
homepage: https://cupy.dev/
# The sdist also has CCCL, DLPack, Jitify, and code from NumPy, SciPy and cuSignal.
license: MIT Apache-2.0 Apache-2.0-with-LLVM-exceptions BSD Boost-1.0
use:
  cutensor: Contract and reduce tensors with cuTENSOR
  nccl: Communicate between GPUs with NCCL
inherit: [cuda-gencode, multiprocessing]
rdepend: |
  cutensor? ( >=dev-libs/cutensor-2.3:= )
  nccl? ( dev-libs/nccl:= )
optional-libraries:
  reason: it comes with the driver, which a container gets from its host
  names: libcuda.so.1

upstream:
  pypi: cupy
releases: {keep: 1}
python: {provides: cupy-cuda*}

cuda:
  majors: [12, 13]
build:
  python: {backend: setuptools, extension: true}
phases:
  src_prepare:
    after: |
      # CuPy builds a module for each library that it finds, and only warns about the others.
      local name features=install/cupy_builder/_features.py
      for name in cusparselt cutensor nccl; do
        grep -q "_from_dict(CUDA_${name}, ctx)," "${features}" || die "CuPy now looks for ${name} in another way"
        if in_iuse "${name}" && use "${name}"; then
          sed -i "s/'name': '${name}',/& 'required': True,/" "${features}" || die
        else
          sed -i "/_from_dict(CUDA_${name}, ctx),/d" "${features}" || die
        fi
      done
  src_compile:
    # The build looks for GPUs, and continues if it finds none.
    sandbox: {gpu: predict}
    before: |
      # The default needs nvmath-python and cuda-core, which have no ebuilds.
      local -x CUPY_USE_CUDA_PYTHON=0
      local -x CUDA_PATH=${ESYSROOT}/opt/cuda CUPY_NUM_NVCC_THREADS=1 CUPY_NUM_BUILD_JOBS
      CUPY_NUM_BUILD_JOBS=$(get_makeopts_jobs)
      # The linker takes the stub of the driver's library. CuPy would put a folder that it knows of in the run path.
      local -x LIBRARY_PATH=${CUDA_PATH}/lib64/stubs
      if [[ -n ${CUDAARCHS} ]]; then
        # CuPy's own variable cannot say all that CUDAARCHS can. An empty one stops CuPy from adding its defaults.
        local -x CUPY_NVCC_GENERATE_CODE="" NVCC
        NVCC="${CUDA_PATH}/bin/nvcc $(cuda-gencode_flags)"
      fi

test:
  sandbox: {gpu: write}
  commands:
    run a raw kernel: |
      "${EPYTHON}" "${FILESDIR}"/raw-kernel.py
    call the math libraries: |
      "${EPYTHON}" "${FILESDIR}"/call-libraries.py
