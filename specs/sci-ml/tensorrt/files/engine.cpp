#include "check.h"
#include <NvInfer.h>

using namespace nvinfer1;

struct Logger : ILogger {
	void log(Severity severity, const char *message) noexcept override {
		if (severity <= Severity::kWARNING) std::puts(message);
	}
};

// TensorRT reports a failure with a null pointer or with false, after it has logged the cause.
template <class T> T need(T result) {
	if (!result) std::puts("A call of TensorRT failed"), std::exit(1);
	return result;
}

int main() {
	// The network multiplies a matrix by itself.
	const int n = 16;
	Logger logger;
	IBuilder *builder = need(createInferBuilder(logger));
	// From 11 on, every network is strongly typed, and a network of floats is the same either way.
	INetworkDefinition *network = need(builder->createNetworkV2(0));
	ITensor *input = need(network->addInput("in", DataType::kFLOAT, Dims2(n, n)));
	const auto as_is = MatrixOperation::kNONE;
	ITensor *output = need(network->addMatrixMultiply(*input, as_is, *input, as_is))->getOutput(0);
	output->setName("out");
	network->markOutput(*output);
	IHostMemory *plan = need(builder->buildSerializedNetwork(*network, *need(builder->createBuilderConfig())));

	ICudaEngine *engine = need(need(createInferRuntime(logger))->deserializeCudaEngine(plan->data(), plan->size()));
	IExecutionContext *context = need(engine->createExecutionContext());
	// These are small whole numbers, so the product is exact in TF32 too.
	const auto matrix = tabulate<float>(n * n, [](int i) { return i % 7 - 3; });
	float *square = zeros_on_gpu<float>(n * n);
	cudaStream_t stream{};
	CHECK(cudaStreamCreate(&stream));
	need(context->setTensorAddress("in", to_gpu(matrix)));
	need(context->setTensorAddress("out", square));
	need(context->enqueueV3(stream));

	expect("TensorRT", from_gpu(square, n * n), tabulate<float>(n * n, [&](int i) {
		float sum = 0;
		for (int k = 0; k < n; k++)
			sum += matrix[i / n * n + k] * matrix[k * n + i % n];
		return sum;
	}));
}
