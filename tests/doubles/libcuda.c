/* A fake driver library, with only the functions that the GPU check before the tests calls.
   FAKE_CUINIT, or a file that a test leaves, makes cuInit fail. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_GPUS = 8, NO_DEVICE = 100, UNKNOWN_ERROR = 999 };

/* CDI gives a container device nodes, and docker's hook leaves a file. Under bubblewrap, every GPU is visible. */
static int is_in_container(int gpu) {
	char path[32];
	if (access("/dev/nvidiactl", F_OK) == 0)
		snprintf(path, sizeof path, "/dev/nvidia%d", gpu);
	else if (access("/fake-gpus", F_OK) == 0)
		snprintf(path, sizeof path, "/fake-gpus/%d", gpu);
	else
		return 1;
	return access(path, F_OK) == 0;
}

/* Returns the first GPU that CUDA_VISIBLE_DEVICES allows, or -1. The UUIDs are the same as in the fake nvidia-smi. */
static int first_gpu(void) {
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	char uuid[48];
	for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
		snprintf(uuid, sizeof uuid, "GPU-0000000%d-0000-0000-0000-000000000000", gpu);
		if (is_in_container(gpu) && (!visible || strcmp(visible, uuid) == 0))
			return gpu;
	}
	return -1;
}

int cuInit(unsigned flags) {
	const char *status = getenv("FAKE_CUINIT");
	(void)flags;
	if (access("/run/nvoverlay/results/gpu-fell-off", F_OK) == 0)
		return UNKNOWN_ERROR;
	if (status)
		return atoi(status);
	return first_gpu() < 0 ? NO_DEVICE : 0;
}

/* FAKE_FIRST_GPU imitates a driver that ignores the choice of device. */
int cuDeviceGet(int *device, int ordinal) {
	const char *first = getenv("FAKE_FIRST_GPU");
	*device = first ? atoi(first) : first_gpu();
	return ordinal != 0;
}

int cuDeviceGetUuid(unsigned char *uuid, int device) {
	memset(uuid, 0, 16);
	uuid[3] = (unsigned char)device;
	return 0;
}
