#include "matrices.h"
#include <cublas_v2.h>

int main() {
	const int n = 64;
	const float one = 1, zero = 0;
	const Matrix a = any_matrix(n), b = definite_matrix(n);
	float *c = zeros_on_gpu<float>(n * n);
	cublasHandle_t handle{};
	CHECK(cublasCreate(&handle));
	CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, to_gpu(a), n, to_gpu(b), n, &zero, c, n));
	expect("cuBLAS", from_gpu(c, n * n), product(n, a, b));
}
