/* As much of the driver as the preflight calls. FAKE_CUINIT, or a file that a test leaves, makes it fail. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int cuInit(unsigned flags) {
	const char *status = getenv("FAKE_CUINIT");
	(void)flags;
	return access("/run/nvoverlay/results/gpu-fell-off", F_OK) == 0 ? 999 : status ? atoi(status) : 0;
}

int cuDeviceGet(int *device, int ordinal) {
	*device = ordinal;
	return 0;
}

int cuDeviceGetUuid(unsigned char *uuid, int device) {
	const char *visible = getenv("FAKE_UUID") ? getenv("FAKE_UUID") : getenv("CUDA_VISIBLE_DEVICES");
	(void)device;
	memset(uuid, 0, 16);
	return sscanf(visible, "GPU-000000%2hhx", &uuid[3]) != 1;
}
