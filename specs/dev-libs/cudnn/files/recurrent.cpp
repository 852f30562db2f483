#include "check.h"
#include <cudnn.h>

int main() {
	// The network has one input and one unit. Both of its weights are the same, so their order does not matter.
	const int steps = 8;
	const float weight = 0.5;
	const auto inputs = tabulate<float>(steps, [](int i) { return i + 1; });
	float *out = zeros_on_gpu<float>(steps);

	cudnnHandle_t handle{};
	cudnnDropoutDescriptor_t dropout{};
	cudnnRNNDescriptor_t network{};
	cudnnRNNDataDescriptor_t sequence{};
	cudnnTensorDescriptor_t state{};
	const int ones[] = {1, 1, 1};
	CHECK(cudnnCreate(&handle));
	CHECK(cudnnCreateDropoutDescriptor(&dropout));
	CHECK(cudnnSetDropoutDescriptor(dropout, handle, 0, nullptr, 0, 0));
	CHECK(cudnnCreateRNNDescriptor(&network));
	CHECK(cudnnSetRNNDescriptor_v8(network, CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_RELU, CUDNN_RNN_NO_BIAS,
		CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_FMA_MATH,
		1, 1, 1, 1, dropout, 0));
	CHECK(cudnnCreateRNNDataDescriptor(&sequence));
	CHECK(cudnnSetRNNDataDescriptor(sequence, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, steps, 1, 1,
		&steps, nullptr));
	CHECK(cudnnCreateTensorDescriptor(&state));
	CHECK(cudnnSetTensorNdDescriptor(state, CUDNN_DATA_FLOAT, 3, ones, ones));

	size_t weights = 0, work = 0, reserve = 0;
	CHECK(cudnnGetRNNWeightSpaceSize(handle, network, &weights));
	CHECK(cudnnGetRNNTempSpaceSizes(handle, network, CUDNN_FWD_MODE_INFERENCE, sequence, &work, &reserve));
	CHECK(cudnnRNNForward(handle, network, CUDNN_FWD_MODE_INFERENCE, to_gpu<int>({steps}), sequence, to_gpu(inputs),
		sequence, out, state, nullptr, nullptr, state, nullptr, nullptr, weights,
		to_gpu(std::vector<float>(weights / sizeof weight, weight)), work, zeros_on_gpu<char>(work), 0, nullptr));

	float last = 0;
	expect("cudnn_adv", from_gpu(out, steps), tabulate<float>(steps, [&](int i) {
		return last = weight * inputs[i] + weight * last;
	}));
}
