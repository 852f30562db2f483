// Runs code that a library has just compiled.
#pragma once
#include "check.h"
#include <cuda.h>
#include <dlfcn.h>
#include <string>

// The driver is opened when the test runs, because the build has no driver to link with.
#define DRIVER(function) reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))

// The GPU's architecture, such as "86". The tests ask for native code, since an older driver refuses newer PTX.
inline std::string architecture() {
	cudaDeviceProp gpu{};
	CHECK(cudaGetDeviceProperties(&gpu, 0));
	return std::to_string(10 * gpu.major + gpu.minor);
}

// The code must have a kernel `squares`, in which thread i writes i * i to item i.
inline void expect_squares(const char *library, const std::vector<char> &code) {
	const int n = 32;
	int *out = zeros_on_gpu<int>(n);
	void *arguments[] = {&out};
	CUmodule module{};
	CUfunction kernel{};
	CHECK(DRIVER(cuModuleLoadData)(&module, code.data()));
	CHECK(DRIVER(cuModuleGetFunction)(&kernel, module, "squares"));
	CHECK(DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, n, 1, 1, 0, nullptr, arguments, nullptr));
	expect(library, from_gpu(out, n), tabulate<int>(n, [](int i) { return i * i; }));
}
