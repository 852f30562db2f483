#include "matrices.h"
#include <cusolverDn.h>

int main() {
	const int n = 32;
	const Matrix matrix = definite_matrix(n), solution = any_matrix(n);
	float *a = to_gpu(matrix), *b = to_gpu(product(n, matrix, solution));
	int *pivots = zeros_on_gpu<int>(n), *info = zeros_on_gpu<int>(1), work = 0;
	cusolverDnHandle_t handle{};
	CHECK(cusolverDnCreate(&handle));
	CHECK(cusolverDnSgetrf_bufferSize(handle, n, n, a, n, &work));
	CHECK(cusolverDnSgetrf(handle, n, n, a, n, zeros_on_gpu<float>(work), pivots, info));
	CHECK(cusolverDnSgetrs(handle, CUBLAS_OP_N, n, n, a, n, pivots, b, n, info));
	expect("cuSOLVER", from_gpu(b, n * n), solution);
}
