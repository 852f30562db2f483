// Runs relu(a * b) as a graph, on the device that the argument names, and checks the result.

#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include <megbrain/opr/basic_arith_wrapper.h>
#include <megbrain/opr/blas.h>
#include <megbrain/opr/io.h>

using namespace mgb;

static SymbolVar matrix(ComputingGraph &graph, CompNode device, std::initializer_list<float> values) {
	auto tensor = std::make_shared<HostTensorND>(device, TensorShape{2, 2}, dtype::Float32());
	std::copy(values.begin(), values.end(), tensor->ptr<float>());
	return opr::Host2DeviceCopy::make(graph, tensor);
}

int main(int, char **argv) {
	auto device = CompNode::load(argv[1]);
	auto graph = ComputingGraph::make();
	auto a = matrix(*graph, device, {1, 2, 3, 4});
	auto b = matrix(*graph, device, {5, -6, 7, 4});
	auto output = opr::relu(opr::MatrixMul::make(a, b));

	HostTensorND result;
	auto keep = [&](DeviceTensorND &tensor) { result.copy_from(tensor).sync(); };
	graph->compile({{output, keep}})->execute().wait();

	const float *got = result.ptr<float>();
	const float wanted[] = {19, 2, 43, 0};
	std::printf("%g %g %g %g\n", got[0], got[1], got[2], got[3]);
	return std::equal(got, got + 4, wanted) ? 0 : 1;
}
