<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="clang">Also depend on a version of clang that nvcc accepts as its host compiler</flag>
		<flag name="cublas">Install cuBLAS, for dense linear algebra</flag>
		<flag name="cufft">Install cuFFT, for Fourier transforms</flag>
		<flag name="cufile">Install cuFile, for GPUDirect Storage</flag>
		<flag name="curand">Install cuRAND, for random numbers</flag>
		<flag name="cusolver">Install cuSOLVER, for matrix decompositions</flag>
		<flag name="cusparse">Install cuSPARSE, for sparse linear algebra</flag>
		<flag name="debugger">Install the debugger cuda-gdb</flag>
		<flag name="jetson">Install the build for Jetson, and not the one for servers</flag>
		<flag name="npp">Install NPP, for image and signal processing</flag>
		<flag name="nsight">Install the profilers Nsight Compute and Nsight Systems</flag>
		<flag name="nvjpeg">Install nvJPEG, for JPEG coding</flag>
		<flag name="nvrtc">Install NVRTC and nvJitLink, for compiling at run time</flag>
		<flag name="profiler">Install the profiling interface CUPTI</flag>
		<flag name="rdma">Install cuFile's support for RDMA</flag>
		<flag name="sanitizer">Install the checker compute-sanitizer</flag>
	</use>
</pkgmetadata>
