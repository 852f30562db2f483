// What the tests share. A broken library may report success and do nothing, so each test also checks its result.
#pragma once
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CHECK(call) \
	do { \
		if (int status = (call)) std::printf("%s gives %d\n", #call, status), std::exit(1); \
	} while (0)

template <class T> T *to_gpu(const std::vector<T> &values) {
	T *device = nullptr;
	CHECK(cudaMalloc(&device, values.size() * sizeof(T)));
	CHECK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
	CHECK(cudaDeviceSynchronize());
	return device;
}

template <class T> T *zeros_on_gpu(size_t count) { return to_gpu(std::vector<T>(count ? count : 1)); }

template <class T> std::vector<T> from_gpu(const T *device, size_t count) {
	std::vector<T> values(count);
	CHECK(cudaDeviceSynchronize());
	CHECK(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
	return values;
}

// Makes a list whose item i is item(i).
template <class T, class Function> std::vector<T> tabulate(int count, Function item) {
	std::vector<T> values;
	for (int i = 0; i < count; i++)
		values.push_back(item(i));
	return values;
}

template <class T>
void expect(const char *library, const std::vector<T> &got, const std::vector<T> &wanted, double tolerance = 1e-3) {
	for (size_t i = 0; i < wanted.size(); i++) {
		const double ours = wanted[i], theirs = got.at(i);
		if (!(std::fabs(theirs - ours) <= tolerance)) {
			std::printf("%s gives %g for item %zu, and the CPU gives %g\n", library, theirs, i, ours);
			std::exit(1);
		}
	}
	std::printf("%s agrees with the CPU\n", library);
}
