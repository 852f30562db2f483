// A CUDA extension, which adds the operator torch.ops.extension.cube. It serves every version of Python.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

__global__ void cube_each(float *values) { values[threadIdx.x] *= values[threadIdx.x] * values[threadIdx.x]; }

at::Tensor cube(const at::Tensor &values) {
	at::Tensor result = values.clone();
	cube_each<<<1, result.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(result.data_ptr<float>());
	C10_CUDA_KERNEL_LAUNCH_CHECK();
	return result;
}

TORCH_LIBRARY(extension, library) { library.def("cube", cube); }
