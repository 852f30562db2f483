"""CuPy compiles a kernel with NVRTC, and runs it."""

import cupy
import numpy

# The header shows that CuPy finds the toolkit's headers.
SOURCE = """
#include <cuda_fp16.h>
extern "C" __global__ void square(__half *values) { values[threadIdx.x] *= values[threadIdx.x]; }
"""

values = numpy.arange(32, dtype=numpy.float16)
result = cupy.asarray(values)
cupy.RawKernel(SOURCE, "square")((1,), (len(values),), (result,))
numpy.testing.assert_array_equal(result.get(), values**2)
