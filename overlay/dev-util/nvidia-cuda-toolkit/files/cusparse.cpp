#include "matrices.h"
#include <cusparse.h>

int main() {
	const int n = 32;
	const Matrix dense = any_matrix(n), x = tabulate<float>(n, [](int i) { return i + 1; });
	std::vector<int> starts = {0}, columns;
	std::vector<float> values;
	for (int row = 0; row < n; row++) {
		for (int column = 0; column < n; column++)
			if (float value = dense[column * n + row]) {
				columns.push_back(column);
				values.push_back(value);
			}
		starts.push_back(values.size());
	}

	float *y = zeros_on_gpu<float>(n);
	cusparseHandle_t handle{};
	cusparseSpMatDescr_t matrix{};
	cusparseDnVecDescr_t in{}, out{};
	CHECK(cusparseCreate(&handle));
	CHECK(cusparseCreateCsr(&matrix, n, n, values.size(), to_gpu(starts), to_gpu(columns), to_gpu(values),
		CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
	CHECK(cusparseCreateDnVec(&in, n, to_gpu(x), CUDA_R_32F));
	CHECK(cusparseCreateDnVec(&out, n, y, CUDA_R_32F));

	const float one = 1, zero = 0;
	const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
	const auto algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
	size_t work = 0;
	CHECK(cusparseSpMV_bufferSize(handle, plain, &one, matrix, in, &zero, out, CUDA_R_32F, algorithm, &work));
	CHECK(cusparseSpMV(handle, plain, &one, matrix, in, &zero, out, CUDA_R_32F, algorithm, zeros_on_gpu<char>(work)));
	expect("cuSPARSE", from_gpu(y, n), product(n, dense, x));
}
