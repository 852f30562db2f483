// Greets from the GPU: nvcc -arch=native hello.cu -o hello && ./hello
#include <cstdio>

__global__ void greet() { printf("Hello from thread %d of the GPU.\n", threadIdx.x); }

int main() {
	greet<<<1, 4>>>();
	cudaDeviceSynchronize();
	cudaError_t error = cudaGetLastError();
	if (error != cudaSuccess) {
		fprintf(stderr, "%s. `nvidia-stack check ./hello` says why.\n", cudaGetErrorString(error));
		return 1;
	}
}
