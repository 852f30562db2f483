#include "matrices.h"
#include <cublasLt.h>

int main() {
	const int n = 64;
	const float one = 1, zero = 0;
	const Matrix a = any_matrix(n), b = definite_matrix(n);
	float *c = zeros_on_gpu<float>(n * n);
	cublasLtHandle_t handle{};
	cublasLtMatmulDesc_t multiply{};
	cublasLtMatrixLayout_t square{};
	CHECK(cublasLtCreate(&handle));
	CHECK(cublasLtMatmulDescCreate(&multiply, CUBLAS_COMPUTE_32F, CUDA_R_32F));
	CHECK(cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, n, n, n));
	CHECK(cublasLtMatmul(handle, multiply, &one, to_gpu(a), square, to_gpu(b), square, &zero, c, square, c, square,
		nullptr, nullptr, 0, nullptr));
	expect("cuBLASLt", from_gpu(c, n * n), product(n, a, b));
}
