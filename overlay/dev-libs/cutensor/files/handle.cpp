#include <cstdio>
#include <cutensor.h>

int main() {
	cutensorHandle_t handle;
	auto status = cutensorCreate(&handle);
	std::printf("cutensorCreate gives %d\n", static_cast<int>(status));
	return status != CUTENSOR_STATUS_SUCCESS;
}
