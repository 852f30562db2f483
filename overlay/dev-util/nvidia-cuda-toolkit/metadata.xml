<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="clang">Also depend on a version of clang that nvcc accepts as its host compiler</flag>
		<flag name="debugger">Install the debugger cuda-gdb</flag>
		<flag name="jetson">Install the build for Jetson, and not the one for servers</flag>
		<flag name="nsight">Install the profilers Nsight Compute and Nsight Systems</flag>
		<flag name="profiler">Install the profiling interface CUPTI</flag>
		<flag name="rdma">Install cuFile's support for RDMA</flag>
		<flag name="sanitizer">Install the checker compute-sanitizer</flag>
	</use>
</pkgmetadata>
