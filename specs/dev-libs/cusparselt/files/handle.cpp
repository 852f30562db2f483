#include <cstdio>
#include <cusparseLt.h>

int main() {
	cusparseLtHandle_t handle;
	auto status = cusparseLtInit(&handle);
	std::printf("cusparseLtInit gives %d\n", static_cast<int>(status));
	return status != CUSPARSE_STATUS_SUCCESS;
}
