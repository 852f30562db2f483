#include "check.h"
#include <nvjpeg.h>

int main() {
	const int n = 64, row = 3 * n;
	// JPEG loses little of a smooth picture.
	auto picture = tabulate<unsigned char>(n * row, [](int i) { return 20 + i % row / 3 + i / row + i % 3 * 40; });
	nvjpegImage_t original = {{to_gpu(picture)}, {row}}, decoded = {{zeros_on_gpu<unsigned char>(n * row)}, {row}};

	nvjpegHandle_t handle{};
	nvjpegEncoderState_t encoder{};
	nvjpegEncoderParams_t settings{};
	CHECK(nvjpegCreateSimple(&handle));
	CHECK(nvjpegEncoderStateCreate(handle, &encoder, nullptr));
	CHECK(nvjpegEncoderParamsCreate(handle, &settings, nullptr));
	CHECK(nvjpegEncoderParamsSetQuality(settings, 95, nullptr));
	CHECK(nvjpegEncoderParamsSetSamplingFactors(settings, NVJPEG_CSS_444, nullptr));
	CHECK(nvjpegEncodeImage(handle, encoder, settings, &original, NVJPEG_INPUT_RGBI, n, n, nullptr));

	size_t size = 0;
	CHECK(nvjpegEncodeRetrieveBitstream(handle, encoder, nullptr, &size, nullptr));
	std::vector<unsigned char> jpeg(size);
	CHECK(nvjpegEncodeRetrieveBitstream(handle, encoder, jpeg.data(), &size, nullptr));
	CHECK(cudaDeviceSynchronize());

	nvjpegJpegState_t decoder{};
	CHECK(nvjpegJpegStateCreate(handle, &decoder));
	CHECK(nvjpegDecode(handle, decoder, jpeg.data(), size, NVJPEG_OUTPUT_RGBI, &decoded, nullptr));
	expect("nvJPEG", from_gpu(decoded.channel[0], n * row), picture, 6);
}
