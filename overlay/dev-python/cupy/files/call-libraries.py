"""CuPy agrees with NumPy. Its build leaves out each library that it cannot find, and still succeeds."""

import cupy
import cupyx.scipy.sparse
import numpy


def expect(library: str, on_gpu: cupy.ndarray, on_cpu: numpy.ndarray) -> None:
    numpy.testing.assert_allclose(on_gpu.get(), on_cpu, atol=1e-9, err_msg=f"{library} disagrees with the CPU")


matrix = numpy.random.default_rng(1).normal(size=(32, 32))
copy = cupy.asarray(matrix)
expect("cuBLAS", copy @ copy, matrix @ matrix)
expect("cuFFT", cupy.fft.rfft(copy), numpy.fft.rfft(matrix))
expect("cuSOLVER", cupy.linalg.inv(copy), numpy.linalg.inv(matrix))
expect("cuSPARSE", cupyx.scipy.sparse.csr_matrix(copy) @ copy[0], matrix @ matrix[0])
expect("Thrust", cupy.sort(copy[0]), numpy.sort(matrix[0]))
