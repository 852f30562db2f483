#include <cstdio>
#include <cuda_runtime.h>
#include <cudnn.h>

#define CHECK(call) \
	if (int status = (call)) return std::printf("%s gives %d\n", #call, status), 1

int main() {
	struct Data {
		alignas(256) float image[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
		alignas(256) float weights[4] = {1, 10, 100, 1000};
		alignas(256) float result[4] = {};
	} host, *device;
	const float one = 1, zero = 0, expected[4] = {5421, 6532, 8754, 9865};
	CHECK(cudaMalloc(&device, sizeof host));
	CHECK(cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice));

	cudnnHandle_t handle;
	cudnnTensorDescriptor_t image, result;
	cudnnFilterDescriptor_t filter;
	cudnnConvolutionDescriptor_t convolution;
	CHECK(cudnnCreate(&handle));
	CHECK(cudnnCreateTensorDescriptor(&image));
	CHECK(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 3, 3));
	CHECK(cudnnCreateTensorDescriptor(&result));
	CHECK(cudnnSetTensor4dDescriptor(result, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 2, 2));
	CHECK(cudnnCreateFilterDescriptor(&filter));
	CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));
	CHECK(cudnnCreateConvolutionDescriptor(&convolution));
	CHECK(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
	// This algorithm needs no workspace.
	CHECK(cudnnConvolutionForward(handle, &one, image, device->image, filter, device->weights, convolution,
		CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, result, device->result));
	CHECK(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));

	int wrong = 0;
	for (int i = 0; i < 4; i++) {
		std::printf("got %g, expected %g\n", host.result[i], expected[i]);
		wrong += host.result[i] != expected[i];
	}
	return wrong;
}
