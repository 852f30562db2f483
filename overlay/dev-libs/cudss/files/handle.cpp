#include <cstdio>
#include <cudss.h>

int main() {
	cudssHandle_t handle;
	auto status = cudssCreate(&handle);
	std::printf("cudssCreate gives %d\n", static_cast<int>(status));
	return status != CUDSS_STATUS_SUCCESS;
}
