#include <cstdio>
#include <cudnn.h>

int main() {
	cudnnHandle_t handle;
	auto status = cudnnCreate(&handle);
	std::printf("cudnnCreate gives %d\n", static_cast<int>(status));
	return status != CUDNN_STATUS_SUCCESS;
}
