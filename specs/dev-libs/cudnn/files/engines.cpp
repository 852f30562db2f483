// engines precompiled|run-time: runs a graph on the first engine of that kind that cuDNN's heuristics offer.
#include "check.h"
#include <algorithm>
#include <cuda_fp16.h>
#include <cudnn.h>
#include <string>

using Descriptor = cudnnBackendDescriptor_t;
using Numbers = std::vector<int64_t>;

// The graph convolves an image of SIDE by SIDE pixels with a filter of one pixel. Both have CHANNELS channels.
constexpr int SIDE = 8, CHANNELS = 32, ITEMS = SIDE * SIDE * CHANNELS;
enum Tensor : int64_t { IMAGE = 1, FILTER, CONVOLVED, RESULT };
static cudnnHandle_t handle;

struct Builder {
	Descriptor descriptor{};

	explicit Builder(cudnnBackendDescriptorType_t type) { CHECK(cudnnBackendCreateDescriptor(type, &descriptor)); }
	template <class T>
	Builder &set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::vector<T> values) {
		CHECK(cudnnBackendSetAttribute(descriptor, name, type, values.size(), values.data()));
		return *this;
	}
	template <class T> Builder &set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
		return set(name, type, std::vector<T>{value});
	}
	Builder &numbers(cudnnBackendAttributeName_t name, Numbers values) { return set(name, CUDNN_TYPE_INT64, values); }
	Builder &link(cudnnBackendAttributeName_t name, Descriptor other) {
		return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other);
	}
	Descriptor finish() {
		CHECK(cudnnBackendFinalize(descriptor));
		return descriptor;
	}
};

// Fills `values`, and returns how many there are.
static int64_t get(Descriptor from, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most,
	void *values) {
	int64_t count = 0;
	CHECK(cudnnBackendGetAttribute(from, name, type, most, &count, values));
	return std::min(count, most);
}

// The channels of a pixel are next to each other. A virtual tensor exists only inside a kernel.
static Descriptor tensor(Tensor id, int count, int side, char is_virtual = false) {
	return Builder(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
		.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, is_virtual ? CUDNN_DATA_FLOAT : CUDNN_DATA_HALF)
		.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
		.numbers(CUDNN_ATTR_TENSOR_DIMENSIONS, {count, CHANNELS, side, side})
		.numbers(CUDNN_ATTR_TENSOR_STRIDES, {side * side * CHANNELS, 1, side * CHANNELS, CHANNELS})
		.numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
		.numbers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
		.finish();
}

static Descriptor convolve(Descriptor out) {
	Descriptor settings = Builder(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
		.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
		.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
		.numbers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
		.numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {0, 0})
		.numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {0, 0})
		.numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
		.numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
		.finish();
	return Builder(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
		.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, settings)
		.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(IMAGE, 1, SIDE))
		.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(FILTER, CHANNELS, 1))
		.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, out)
		.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0f)
		.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0f)
		.finish();
}

static Descriptor take_absolute(Descriptor in, Descriptor out) {
	Descriptor settings = Builder(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
		.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, CUDNN_POINTWISE_ABS)
		.set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
		.finish();
	return Builder(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
		.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings)
		.link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, in)
		.link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, out)
		.finish();
}

static bool compiles_at_run_time(Descriptor choice) {
	Descriptor engine = Builder(CUDNN_BACKEND_ENGINE_DESCRIPTOR).descriptor;
	get(choice, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine);
	cudnnBackendBehaviorNote_t notes[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
	auto count = get(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, std::size(notes), notes);
	return std::count(notes, notes + count, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
}

static Descriptor plan_for(std::vector<Descriptor> operations, bool at_run_time) {
	Descriptor graph = Builder(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
		.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
		.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations)
		.finish();
	for (auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
		Descriptor heuristics = Builder(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
			.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
			.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
			.finish();
		std::vector<Descriptor> choices(64);
		for (Descriptor &choice : choices)
			choice = Builder(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).descriptor;
		choices.resize(
			get(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 64, choices.data()));
		for (Descriptor choice : choices) {
			if (compiles_at_run_time(choice) != at_run_time) continue;
			Builder plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
			plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle);
			plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice);
			// The heuristics may offer an engine that then refuses the graph.
			if (cudnnBackendFinalize(plan.descriptor) == CUDNN_STATUS_SUCCESS) return plan.descriptor;
		}
	}
	std::puts("cuDNN has no engine of this kind for the graph");
	std::exit(1);
}

// These are small whole numbers, which half precision holds exactly.
static float pixel(int i) { return i % 7 - 3; }
static float weight(int i) { return i % 5 - 2; }

int main(int, char **arguments) {
	// No precompiled engine fuses a convolution with an absolute value.
	const bool at_run_time = std::string(arguments[1]) == "run-time";
	CHECK(cudnnCreate(&handle));
	Descriptor between = tensor(CONVOLVED, 1, SIDE, true), result = tensor(RESULT, 1, SIDE);
	Descriptor plan = at_run_time ? plan_for({convolve(between), take_absolute(between, result)}, true)
	                              : plan_for({convolve(result)}, false);

	int64_t work = 0;
	get(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &work);
	__half *out = zeros_on_gpu<__half>(ITEMS);
	const std::vector<void *> data = {
		to_gpu(tabulate<__half>(ITEMS, pixel)), to_gpu(tabulate<__half>(CHANNELS * CHANNELS, weight)), out};
	CHECK(cudnnBackendExecute(handle, plan, Builder(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
		.numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {IMAGE, FILTER, RESULT})
		.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, data)
		.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, zeros_on_gpu<char>(work))
		.finish()));

	const auto got = from_gpu(out, ITEMS);
	expect("The engine", std::vector<float>(got.begin(), got.end()), tabulate<float>(ITEMS, [&](int i) {
		float sum = 0;
		for (int channel = 0; channel < CHANNELS; channel++)
			sum += pixel(i / CHANNELS * CHANNELS + channel) * weight(i % CHANNELS * CHANNELS + channel);
		return at_run_time ? std::fabs(sum) : sum;
	}), 0.1);
}
