#include "check.h"
#include <curand.h>

static unsigned reverse_bits(unsigned bits) {
	unsigned reversed = 0;
	for (int i = 0; i < 32; i++)
		reversed = reversed << 1 | (bits >> i & 1);
	return reversed;
}

int main() {
	const int n = 1024;
	unsigned *numbers = zeros_on_gpu<unsigned>(n);
	curandGenerator_t generator{};
	CHECK(curandCreateGenerator(&generator, CURAND_RNG_QUASI_SOBOL32));
	CHECK(curandGenerate(generator, numbers, n));
	// In one dimension, Sobol's sequence is the Gray code with its bits reversed.
	expect("cuRAND", from_gpu(numbers, n), tabulate<unsigned>(n, [](int i) { return reverse_bits(i ^ i >> 1); }));
}
