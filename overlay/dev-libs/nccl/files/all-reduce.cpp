#include <cstdio>
#include <nccl.h>

#define CHECK(call) \
	if (int status = (call)) return std::printf("%s gives %d\n", #call, status), 1

int main() {
	float value = 21, factor = 2, *device;
	ncclComm_t comm;
	ncclRedOp_t scaled_sum;
	CHECK(ncclCommInitAll(&comm, 1, nullptr));
	CHECK(cudaMalloc(&device, sizeof value));
	CHECK(cudaMemcpy(device, &value, sizeof value, cudaMemcpyHostToDevice));
	// With one rank a plain sum is a copy. A scaled one launches a kernel.
	CHECK(ncclRedOpCreatePreMulSum(&scaled_sum, &factor, ncclFloat, ncclScalarHostImmediate, comm));
	CHECK(ncclAllReduce(device, device, 1, ncclFloat, scaled_sum, comm, nullptr));
	CHECK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
	CHECK(ncclCommDestroy(comm));
	std::printf("the result is %g\n", value);
	return value != 42;
}
