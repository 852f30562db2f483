#include "check.h"

__global__ void squares(float *out) { out[threadIdx.x] = powf(threadIdx.x, 2); }

int main() {
	float *out = zeros_on_gpu<float>(8);
	squares<<<1, 8>>>(out);
	CHECK(cudaGetLastError());
	expect("cudart", from_gpu(out, 8), tabulate<float>(8, [](int i) { return i * i; }));
}
