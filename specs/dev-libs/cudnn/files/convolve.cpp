#include "check.h"
#include <cudnn.h>

int main() {
	const int n = 8, m = n - 1;
	const auto pixels = tabulate<float>(n * n, [](int i) { return i % 9 + 1; });
	const std::vector<float> weights = {1, 10, 100, 1000};
	const float one = 1, zero = 0;
	float *out = zeros_on_gpu<float>(m * m);

	cudnnHandle_t handle{};
	cudnnTensorDescriptor_t image{}, result{};
	cudnnFilterDescriptor_t filter{};
	cudnnConvolutionDescriptor_t convolution{};
	CHECK(cudnnCreate(&handle));
	CHECK(cudnnCreateTensorDescriptor(&image));
	CHECK(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, n, n));
	CHECK(cudnnCreateTensorDescriptor(&result));
	CHECK(cudnnSetTensor4dDescriptor(result, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, m, m));
	CHECK(cudnnCreateFilterDescriptor(&filter));
	CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));
	CHECK(cudnnCreateConvolutionDescriptor(&convolution));
	CHECK(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
	// This algorithm needs no workspace.
	CHECK(cudnnConvolutionForward(handle, &one, image, to_gpu(pixels), filter, to_gpu(weights), convolution,
		CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, result, out));

	expect("cudnn_cnn", from_gpu(out, m * m), tabulate<float>(m * m, [&](int i) {
		const float *corner = &pixels[i / m * n + i % m];
		return corner[0] * weights[0] + corner[1] * weights[1] + corner[n] * weights[2] + corner[n + 1] * weights[3];
	}));
}
