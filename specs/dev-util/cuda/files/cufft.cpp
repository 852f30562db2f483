#include "check.h"
#include <cufft.h>
#include <cufftw.h>

int main() {
	const int n = 64, outputs = 2 * (n / 2 + 1);
	auto signal = tabulate<float>(n, [](int i) { return i % 7 - 2; });
	// The real and the imaginary parts take turns.
	const auto spectrum = tabulate<float>(outputs, [&](int i) {
		double sum = 0;
		for (int time = 0; time < n; time++) {
			const double angle = -2 * M_PI * (i / 2) * time / n;
			sum += signal[time] * (i % 2 ? std::sin(angle) : std::cos(angle));
		}
		return sum;
	});

	float *device = zeros_on_gpu<float>(outputs);
	cufftHandle plan{};
	CHECK(cufftPlan1d(&plan, n, CUFFT_R2C, 1));
	CHECK(cufftExecR2C(plan, to_gpu(signal), reinterpret_cast<cufftComplex *>(device)));
	expect("cuFFT", from_gpu(device, outputs), spectrum);

	std::vector<float> host(outputs);
	auto *pairs = reinterpret_cast<fftwf_complex *>(host.data());
	fftwf_execute(fftwf_plan_dft_r2c_1d(n, signal.data(), pairs, FFTW_ESTIMATE));
	expect("cuFFTW", host, spectrum);
}
