#include <cmath>
#include <cstdio>

__global__ void squares(float *out) { out[threadIdx.x] = powf(threadIdx.x, 2); }

int main() {
	float *device, host[4] = {};
	cudaError_t status = cudaMalloc(&device, sizeof host);
	if (status == cudaSuccess) {
		squares<<<1, 4>>>(device);
		status = cudaGetLastError();
	}
	if (status == cudaSuccess)
		status = cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
	std::printf("%s: 3 squared is %g\n", cudaGetErrorString(status), host[3]);
	return status != cudaSuccess || std::fabs(host[3] - 9) > 0.001;
}
