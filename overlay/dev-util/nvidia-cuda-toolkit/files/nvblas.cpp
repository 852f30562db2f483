#include "matrices.h"
#include <nvblas.h>

int main() {
	// NVBLAS leaves small products to a BLAS for the CPU, and this test gives it none.
	const int n = 512;
	const float one = 1, zero = 0;
	const Matrix a = any_matrix(n), b = definite_matrix(n);
	Matrix c(n * n);
	sgemm_("N", "N", &n, &n, &n, &one, a.data(), &n, b.data(), &n, &zero, c.data(), &n);
	expect("NVBLAS", c, product(n, a, b));
}
