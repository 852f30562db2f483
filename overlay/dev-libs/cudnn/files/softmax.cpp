#include "check.h"
#include <cudnn.h>

int main() {
	const int n = 8;
	const auto scores = tabulate<float>(n, [](int i) { return i / 2.0; });
	const float one = 1, zero = 0;
	float *out = zeros_on_gpu<float>(n);

	cudnnHandle_t handle{};
	cudnnTensorDescriptor_t shape{};
	CHECK(cudnnCreate(&handle));
	CHECK(cudnnCreateTensorDescriptor(&shape));
	CHECK(cudnnSetTensor4dDescriptor(shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, n, 1, 1));
	CHECK(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one, shape, to_gpu(scores),
		&zero, shape, out));

	double sum = 0;
	for (float score : scores)
		sum += std::exp(score);
	expect("cudnn_ops", from_gpu(out, n), tabulate<float>(n, [&](int i) { return std::exp(scores[i]) / sum; }));
}
