// This test traces kernels and reads no counters, which many machines allow only to root.
#include "check.h"
#include <atomic>
#include <cupti.h>

__global__ void count(int *launches) { ++*launches; }

static std::atomic<int> traced;

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
	*size = 1 << 20;
	*buffer = static_cast<uint8_t *>(std::calloc(*size, 1));
	*most_records = 0;
}

static void read_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used) {
	CUpti_Activity *record = nullptr;
	while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
		traced += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
	std::free(buffer);
}

int main() {
	const int n = 3;
	CHECK(cuptiActivityRegisterCallbacks(give_buffer, read_buffer));
	CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
	int *launches = zeros_on_gpu<int>(1);
	for (int i = 0; i < n; i++)
		count<<<1, 1>>>(launches);
	expect("The kernel", from_gpu(launches, 1), {n});
	CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
	expect<int>("CUPTI", {traced}, {n});
}
