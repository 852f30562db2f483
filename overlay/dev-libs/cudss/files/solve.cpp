#include "check.h"
#include <cudss.h>

int main() {
	// The matrix has three diagonals. The CPU multiplies it by a solution, which cuDSS must then find again.
	const int n = 32;
	const auto solution = tabulate<double>(n, [](int i) { return i % 7 + 1; });
	std::vector<int> starts = {0}, columns;
	std::vector<double> values, product(n);
	for (int row = 0; row < n; row++) {
		for (int column = row - 1; column <= row + 1; column++)
			if (0 <= column && column < n) {
				columns.push_back(column);
				values.push_back(column == row ? 5 : column - row);
				product[row] += values.back() * solution[column];
			}
		starts.push_back(values.size());
	}

	double *out = zeros_on_gpu<double>(n);
	cudssHandle_t handle{};
	cudssConfig_t settings{};
	cudssData_t factors{};
	cudssMatrix_t a{}, x{}, b{};
	CHECK(cudssCreate(&handle));
	CHECK(cudssConfigCreate(&settings));
	CHECK(cudssDataCreate(handle, &factors));
	CHECK(cudssMatrixCreateCsr(&a, n, n, values.size(), to_gpu(starts), nullptr, to_gpu(columns), to_gpu(values),
		CUDA_R_32I, CUDA_R_32I, CUDA_R_64F, CUDSS_MTYPE_GENERAL, CUDSS_MVIEW_FULL, CUDSS_BASE_ZERO));
	CHECK(cudssMatrixCreateDn(&x, n, 1, n, out, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
	CHECK(cudssMatrixCreateDn(&b, n, 1, n, to_gpu(product), CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
	CHECK(cudssExecute(handle, CUDSS_PHASE_ANALYSIS, settings, factors, a, x, b));
	CHECK(cudssExecute(handle, CUDSS_PHASE_FACTORIZATION, settings, factors, a, x, b));
	CHECK(cudssExecute(handle, CUDSS_PHASE_SOLVE, settings, factors, a, x, b));
	expect("cuDSS", from_gpu(out, n), solution);
}
