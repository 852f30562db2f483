// NPP is eleven libraries, and this test calls each of them.
#include "check.h"
#include <algorithm>
#include <npp.h>

constexpr int N = 32;
static int pixel(int x, int y) { return (7 * x + 13 * y) % 100 + 1; }

template <class Function> std::vector<Npp8u> image(Function at) {
	return tabulate<Npp8u>(N * N, [&](int i) { return at(i % N, i / N); });
}

static NppStreamContext default_stream() {
	cudaDeviceProp gpu{};
	CHECK(cudaGetDeviceProperties(&gpu, 0));
	NppStreamContext context{};
	context.nMultiProcessorCount = gpu.multiProcessorCount;
	context.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
	context.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
	context.nSharedMemPerBlock = gpu.sharedMemPerBlock;
	context.nCudaDevAttrComputeCapabilityMajor = gpu.major;
	context.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
	return context;
}

int main() {
	const NppStreamContext stream = default_stream();
	const NppiSize size = {N, N};
	const Npp8u *in = to_gpu(image(pixel));
	Npp8u *out = zeros_on_gpu<Npp8u>(N * N);
	const auto expect_image = [&](const char *library, auto at) { expect(library, from_gpu(out, N * N), image(at)); };

	const NppLibraryVersion *version = nppGetLibVersion();
	expect<int>("nppc", {version ? version->major : 0}, {NPP_VER_MAJOR});

	int step = 0;
	const bool is_allocated = nppiMalloc_8u_C1(N, N, &step);
	expect<int>("nppisu", {is_allocated && step >= N}, {true});

	CHECK(nppiAddC_8u_C1RSfs_Ctx(in, N, 5, out, N, size, 0, stream));
	expect_image("nppial", [](int x, int y) { return pixel(x, y) + 5; });

	const Npp32f twice[3][4] = {{2}};
	CHECK(nppiColorTwist32f_8u_C1R_Ctx(in, N, out, N, size, twice, stream));
	expect_image("nppicc", [](int x, int y) { return 2 * pixel(x, y); });

	CHECK(nppiTranspose_8u_C1R_Ctx(in, N, out, N, size, stream));
	expect_image("nppidei", [](int x, int y) { return pixel(y, x); });

	CHECK(nppiMirror_8u_C1R_Ctx(in, N, out, N, size, NPP_BOTH_AXIS, stream));
	expect_image("nppig", [](int x, int y) { return pixel(N - 1 - x, N - 1 - y); });

	CHECK(nppiThreshold_LT_8u_C1R_Ctx(in, N, out, N, size, 50, stream));
	expect_image("nppitc", [](int x, int y) { return std::max(pixel(x, y), 50); });

	const auto neighbours = [](int x, int y) {
		return tabulate<int>(9, [=](int i) {
			return pixel(std::clamp(x + i % 3 - 1, 0, N - 1), std::clamp(y + i / 3 - 1, 0, N - 1));
		});
	};
	CHECK(nppiFilterMinBorder_8u_C1R_Ctx(in, N, size, {0, 0}, out, N, size, {3, 3}, {1, 1},
		NPP_BORDER_REPLICATE, stream));
	expect_image("nppif", [&](int x, int y) {
		const auto pixels = neighbours(x, y);
		return *std::min_element(pixels.begin(), pixels.end());
	});

	CHECK(nppiDilate3x3Border_8u_C1R_Ctx(in, N, size, {0, 0}, out, N, size, NPP_BORDER_REPLICATE, stream));
	expect_image("nppim", [&](int x, int y) {
		const auto pixels = neighbours(x, y);
		return *std::max_element(pixels.begin(), pixels.end());
	});

	// The type of a buffer's size depends on the release, so the test gives a buffer that is more than enough.
	double *sum = zeros_on_gpu<double>(1), total = 0;
	CHECK(nppiSum_8u_C1R_Ctx(in, N, size, zeros_on_gpu<Npp8u>(1 << 20), sum, stream));
	for (int value : image(pixel))
		total += value;
	expect("nppist", from_gpu(sum, 1), {total});

	CHECK(nppsAddC_8u_Sfs_Ctx(in, 9, out, N * N, 0, stream));
	expect_image("npps", [](int x, int y) { return pixel(x, y) + 9; });
}
