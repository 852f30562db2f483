#include "launch.h"
#include <nvrtc.h>

// The function powf comes from libnvrtc-builtins.
const char SOURCE[] = R"(
extern "C" __global__ void squares(int *out) { out[threadIdx.x] = rintf(powf(threadIdx.x, 2)); }
)";

int main() {
	const std::string target = "-arch=sm_" + architecture();
	const char *options[] = {target.c_str()};
	nvrtcProgram program{};
	CHECK(nvrtcCreateProgram(&program, SOURCE, "squares.cu", 0, nullptr, nullptr));
	CHECK(nvrtcCompileProgram(program, 1, options));
	size_t size = 0;
	CHECK(nvrtcGetCUBINSize(program, &size));
	std::vector<char> cubin(size);
	CHECK(nvrtcGetCUBIN(program, cubin.data()));
	expect_squares("NVRTC", cubin);
}
