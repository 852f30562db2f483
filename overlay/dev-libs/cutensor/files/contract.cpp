#include "check.h"
#include <cutensor.h>

int main() {
	// The contraction is c[i, j] = a[i, k, l] * b[k, l, j], in which the first index changes fastest.
	const int n = 8;
	const int32_t a_modes[] = {'i', 'k', 'l'}, b_modes[] = {'k', 'l', 'j'}, c_modes[] = {'i', 'j'};
	const int64_t extents[] = {n, n, n};
	const auto a = tabulate<float>(n * n * n, [](int i) { return i % 7 - 3; });
	const auto b = tabulate<float>(n * n * n, [](int i) { return i % 5 + 1; });
	float *c = zeros_on_gpu<float>(n * n);

	cutensorHandle_t handle{};
	cutensorTensorDescriptor_t cube{}, square{};
	cutensorOperationDescriptor_t contraction{};
	cutensorPlanPreference_t preference{};
	cutensorPlan_t plan{};
	const uint32_t alignment = 256;
	const uint64_t work = 1 << 25;
	const auto as_is = CUTENSOR_OP_IDENTITY;
	CHECK(cutensorCreate(&handle));
	CHECK(cutensorCreateTensorDescriptor(handle, &cube, 3, extents, nullptr, CUTENSOR_R_32F, alignment));
	CHECK(cutensorCreateTensorDescriptor(handle, &square, 2, extents, nullptr, CUTENSOR_R_32F, alignment));
	CHECK(cutensorCreateContraction(handle, &contraction, cube, a_modes, as_is, cube, b_modes, as_is,
		square, c_modes, as_is, square, c_modes, CUTENSOR_COMPUTE_DESC_32F));
	CHECK(cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE));
	CHECK(cutensorCreatePlan(handle, &plan, contraction, preference, work));
	const float one = 1, zero = 0;
	CHECK(cutensorContract(handle, plan, &one, to_gpu(a), to_gpu(b), &zero, c, c, zeros_on_gpu<char>(work), work,
		nullptr));

	expect("cuTENSOR", from_gpu(c, n * n), tabulate<float>(n * n, [&](int ij) {
		float sum = 0;
		for (int kl = 0; kl < n * n; kl++)
			sum += a[ij % n + n * kl] * b[kl + n * n * (ij / n)];
		return sum;
	}));
}
