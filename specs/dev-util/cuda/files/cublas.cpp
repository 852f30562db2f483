#include "matrices.h"
#include <cublas_v2.h>
#include <nvblas.h>

int main() {
	// NVBLAS leaves small products to a BLAS for the CPU, and this test gives it none.
	const int n = 512;
	const float one = 1, zero = 0;
	const Matrix a = any_matrix(n), b = definite_matrix(n), wanted = product(n, a, b);

	float *device = zeros_on_gpu<float>(n * n);
	cublasHandle_t handle{};
	CHECK(cublasCreate(&handle));
	CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, to_gpu(a), n, to_gpu(b), n, &zero, device, n));
	expect("cuBLAS", from_gpu(device, n * n), wanted);

	Matrix host(n * n);
	sgemm_("N", "N", &n, &n, &n, &one, a.data(), &n, b.data(), &n, &zero, host.data(), &n);
	expect("NVBLAS", host, wanted);
}
