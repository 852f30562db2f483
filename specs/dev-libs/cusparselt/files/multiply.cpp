#include <cstdio>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <cusparseLt.h>

#define CHECK(call) \
	if (int status = (call)) return std::printf("%s gives %d\n", #call, status), 1

constexpr int N = 64;
// Small whole numbers, which half precision holds exactly. Two of each four in a row of A are zero.
static int a(int row, int column) { return column % 4 < 2 ? (row + column) % 3 + 1 : 0; }
static int b(int row, int column) { return (2 * row + column) % 5; }

int main() {
	struct Matrices {
		__half a[N][N], b[N][N], c[N][N];
	} host = {}, *device;
	for (int row = 0; row < N; row++)
		for (int column = 0; column < N; column++) {
			host.a[row][column] = __float2half(a(row, column));
			host.b[row][column] = __float2half(b(row, column));
		}
	CHECK(cudaMalloc(&device, sizeof host));
	CHECK(cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice));

	cusparseLtHandle_t handle;
	cusparseLtMatDescriptor_t sparse, dense;
	cusparseLtMatmulDescriptor_t product;
	cusparseLtMatmulAlgSelection_t algorithm;
	cusparseLtMatmulPlan_t plan;
	const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
	CHECK(cusparseLtInit(&handle));
	CHECK(cusparseLtStructuredDescriptorInit(&handle, &sparse, N, N, N, 16, CUDA_R_16F, CUSPARSE_ORDER_ROW,
		CUSPARSELT_SPARSITY_50_PERCENT));
	CHECK(cusparseLtDenseDescriptorInit(&handle, &dense, N, N, N, 16, CUDA_R_16F, CUSPARSE_ORDER_ROW));
	CHECK(cusparseLtMatmulDescriptorInit(&handle, &product, plain, plain, &sparse, &dense, &dense, &dense,
		CUSPARSE_COMPUTE_32F));
	CHECK(cusparseLtMatmulAlgSelectionInit(&handle, &algorithm, &product, CUSPARSELT_MATMUL_ALG_DEFAULT));
	CHECK(cusparseLtMatmulPlanInit(&handle, &plan, &product, &algorithm));

	size_t compressed_size, buffer_size, workspace_size;
	void *compressed, *buffer, *workspace;
	CHECK(cusparseLtSpMMACompressedSize(&handle, &plan, &compressed_size, &buffer_size));
	CHECK(cusparseLtMatmulGetWorkspace(&handle, &plan, &workspace_size));
	CHECK(cudaMalloc(&compressed, compressed_size));
	CHECK(cudaMalloc(&buffer, buffer_size));
	CHECK(cudaMalloc(&workspace, workspace_size));
	CHECK(cusparseLtSpMMACompress(&handle, &plan, device->a, compressed, buffer, nullptr));
	const float one = 1, zero = 0;
	CHECK(cusparseLtMatmul(&handle, &plan, &one, compressed, device->b, &zero, device->c, device->c, workspace,
		nullptr, 0));
	CHECK(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));

	int wrong = 0;
	for (int row = 0; row < N; row++)
		for (int column = 0; column < N; column++) {
			int sum = 0;
			for (int k = 0; k < N; k++)
				sum += a(row, k) * b(k, column);
			wrong += __half2float(host.c[row][column]) != sum;
		}
	std::printf("%d of %d elements are wrong\n", wrong, N * N);
	return wrong != 0;
}
