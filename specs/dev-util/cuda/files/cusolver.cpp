#include "matrices.h"
#include <cusolverDn.h>
#include <cusolverMg.h>

const int n = 32;
const Matrix matrix = definite_matrix(n), solution = any_matrix(n);

static void solve_dense() {
	float *a = to_gpu(matrix), *b = to_gpu(product(n, matrix, solution));
	int *pivots = zeros_on_gpu<int>(n), *info = zeros_on_gpu<int>(1), work = 0;
	cusolverDnHandle_t handle{};
	CHECK(cusolverDnCreate(&handle));
	CHECK(cusolverDnSgetrf_bufferSize(handle, n, n, a, n, &work));
	CHECK(cusolverDnSgetrf(handle, n, n, a, n, zeros_on_gpu<float>(work), pivots, info));
	CHECK(cusolverDnSgetrs(handle, CUBLAS_OP_N, n, n, a, n, pivots, b, n, info));
	expect("cuSOLVER", from_gpu(b, n * n), solution);
}

static void solve_on_a_grid_of_gpus() {
	// Each of these is a list with an item for each GPU, and the test uses one GPU.
	void *a[] = {to_gpu(matrix)}, *b[] = {to_gpu(product(n, matrix, solution))};
	int gpus[] = {0}, *pivots[] = {zeros_on_gpu<int>(n)};

	cusolverMgHandle_t handle{};
	cudaLibMgGrid_t grid{};
	cudaLibMgMatrixDesc_t square{};
	CHECK(cusolverMgCreate(&handle));
	CHECK(cusolverMgDeviceSelect(handle, 1, gpus));
	CHECK(cusolverMgCreateDeviceGrid(&grid, 1, 1, gpus, CUDALIBMG_GRID_MAPPING_COL_MAJOR));
	CHECK(cusolverMgCreateMatrixDesc(&square, n, n, n, n, CUDA_R_32F, grid));

	int64_t to_factor = 0, to_solve = 0;
	int info = 0;
	CHECK(cusolverMgGetrf_bufferSize(handle, n, n, a, 1, 1, square, pivots, CUDA_R_32F, &to_factor));
	CHECK(cusolverMgGetrs_bufferSize(handle, CUBLAS_OP_N, n, 1, a, 1, 1, square, pivots, b, 1, 1, square, CUDA_R_32F,
		&to_solve));
	const int64_t size = to_factor + to_solve;
	void *work[] = {zeros_on_gpu<float>(size)};
	CHECK(cusolverMgGetrf(handle, n, n, a, 1, 1, square, pivots, CUDA_R_32F, work, size, &info));
	CHECK(cudaDeviceSynchronize());
	// The library solves for one column at a time.
	CHECK(cusolverMgGetrs(handle, CUBLAS_OP_N, n, 1, a, 1, 1, square, pivots, b, 1, 1, square, CUDA_R_32F, work, size,
		&info));
	expect("cuSOLVERMg", from_gpu(static_cast<float *>(b[0]), n), Matrix(&solution[0], &solution[n]));
}

int main() {
	solve_dense();
	solve_on_a_grid_of_gpus();
}
