# Distributed under the terms of the GNU General Public License v2
# Written by nvoverlay from specs/dev-util/cuda. Make changes there.

EAPI=8

inherit cuda-toolkit gpu-test

BASE_URI="https://developer.download.nvidia.com/compute/cuda/redist"

DESCRIPTION="NVIDIA CUDA Toolkit, in a slot beside the default one"
HOMEPAGE="https://developer.nvidia.com/cuda-toolkit"
SRC_URI="
	amd64? (
		${BASE_URI}/cuda_cccl/linux-x86_64/cuda_cccl-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_cudart/linux-x86_64/cuda_cudart-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_cuobjdump/linux-x86_64/cuda_cuobjdump-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_cuxxfilt/linux-x86_64/cuda_cuxxfilt-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_nvcc/linux-x86_64/cuda_nvcc-linux-x86_64-12.6.85-archive.tar.xz
		${BASE_URI}/cuda_nvdisasm/linux-x86_64/cuda_nvdisasm-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_nvml_dev/linux-x86_64/cuda_nvml_dev-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_nvprune/linux-x86_64/cuda_nvprune-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_nvtx/linux-x86_64/cuda_nvtx-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/cuda_profiler_api/linux-x86_64/cuda_profiler_api-linux-x86_64-12.6.77-archive.tar.xz
		${BASE_URI}/libnvfatbin/linux-x86_64/libnvfatbin-linux-x86_64-12.6.77-archive.tar.xz
		cublas? (
			${BASE_URI}/libcublas/linux-x86_64/libcublas-linux-x86_64-12.6.4.1-archive.tar.xz
		)
		cufft? (
			${BASE_URI}/libcufft/linux-x86_64/libcufft-linux-x86_64-11.3.0.4-archive.tar.xz
		)
		cufile? (
			${BASE_URI}/libcufile/linux-x86_64/libcufile-linux-x86_64-1.11.1.6-archive.tar.xz
		)
		curand? (
			${BASE_URI}/libcurand/linux-x86_64/libcurand-linux-x86_64-10.3.7.77-archive.tar.xz
		)
		cusolver? (
			${BASE_URI}/libcusolver/linux-x86_64/libcusolver-linux-x86_64-11.7.1.2-archive.tar.xz
		)
		cusparse? (
			${BASE_URI}/libcusparse/linux-x86_64/libcusparse-linux-x86_64-12.5.4.2-archive.tar.xz
		)
		debugger? (
			${BASE_URI}/cuda_gdb/linux-x86_64/cuda_gdb-linux-x86_64-12.6.77-archive.tar.xz
		)
		npp? (
			${BASE_URI}/libnpp/linux-x86_64/libnpp-linux-x86_64-12.3.1.54-archive.tar.xz
		)
		nsight? (
			${BASE_URI}/nsight_compute/linux-x86_64/nsight_compute-linux-x86_64-2024.3.2.3-archive.tar.xz
			${BASE_URI}/nsight_systems/linux-x86_64/nsight_systems-linux-x86_64-2024.5.1.113-archive.tar.xz
		)
		nvjpeg? (
			${BASE_URI}/libnvjpeg/linux-x86_64/libnvjpeg-linux-x86_64-12.3.3.54-archive.tar.xz
		)
		nvrtc? (
			${BASE_URI}/cuda_nvrtc/linux-x86_64/cuda_nvrtc-linux-x86_64-12.6.85-archive.tar.xz
			${BASE_URI}/libnvjitlink/linux-x86_64/libnvjitlink-linux-x86_64-12.6.85-archive.tar.xz
		)
		profiler? (
			${BASE_URI}/cuda_cupti/linux-x86_64/cuda_cupti-linux-x86_64-12.6.80-archive.tar.xz
		)
		sanitizer? (
			${BASE_URI}/cuda_sanitizer_api/linux-x86_64/cuda_sanitizer_api-linux-x86_64-12.6.77-archive.tar.xz
		)
	)
	arm64? (
		!jetson? (
			${BASE_URI}/cuda_cccl/linux-sbsa/cuda_cccl-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cudart/linux-sbsa/cuda_cudart-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cuobjdump/linux-sbsa/cuda_cuobjdump-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cuxxfilt/linux-sbsa/cuda_cuxxfilt-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvcc/linux-sbsa/cuda_nvcc-linux-sbsa-12.6.85-archive.tar.xz
			${BASE_URI}/cuda_nvdisasm/linux-sbsa/cuda_nvdisasm-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvml_dev/linux-sbsa/cuda_nvml_dev-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvprune/linux-sbsa/cuda_nvprune-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvtx/linux-sbsa/cuda_nvtx-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_profiler_api/linux-sbsa/cuda_profiler_api-linux-sbsa-12.6.77-archive.tar.xz
			${BASE_URI}/libnvfatbin/linux-sbsa/libnvfatbin-linux-sbsa-12.6.77-archive.tar.xz
			cublas? (
				${BASE_URI}/libcublas/linux-sbsa/libcublas-linux-sbsa-12.6.4.1-archive.tar.xz
			)
			cufft? (
				${BASE_URI}/libcufft/linux-sbsa/libcufft-linux-sbsa-11.3.0.4-archive.tar.xz
			)
			cufile? (
				${BASE_URI}/libcufile/linux-sbsa/libcufile-linux-sbsa-1.11.1.6-archive.tar.xz
			)
			curand? (
				${BASE_URI}/libcurand/linux-sbsa/libcurand-linux-sbsa-10.3.7.77-archive.tar.xz
			)
			cusolver? (
				${BASE_URI}/libcusolver/linux-sbsa/libcusolver-linux-sbsa-11.7.1.2-archive.tar.xz
			)
			cusparse? (
				${BASE_URI}/libcusparse/linux-sbsa/libcusparse-linux-sbsa-12.5.4.2-archive.tar.xz
			)
			debugger? (
				${BASE_URI}/cuda_gdb/linux-sbsa/cuda_gdb-linux-sbsa-12.6.77-archive.tar.xz
			)
			npp? (
				${BASE_URI}/libnpp/linux-sbsa/libnpp-linux-sbsa-12.3.1.54-archive.tar.xz
			)
			nsight? (
				${BASE_URI}/nsight_compute/linux-sbsa/nsight_compute-linux-sbsa-2024.3.2.3-archive.tar.xz
				${BASE_URI}/nsight_systems/linux-sbsa/nsight_systems-linux-sbsa-2024.5.1.113-archive.tar.xz
			)
			nvjpeg? (
				${BASE_URI}/libnvjpeg/linux-sbsa/libnvjpeg-linux-sbsa-12.3.3.54-archive.tar.xz
			)
			nvrtc? (
				${BASE_URI}/cuda_nvrtc/linux-sbsa/cuda_nvrtc-linux-sbsa-12.6.85-archive.tar.xz
				${BASE_URI}/libnvjitlink/linux-sbsa/libnvjitlink-linux-sbsa-12.6.85-archive.tar.xz
			)
			profiler? (
				${BASE_URI}/cuda_cupti/linux-sbsa/cuda_cupti-linux-sbsa-12.6.80-archive.tar.xz
			)
			sanitizer? (
				${BASE_URI}/cuda_sanitizer_api/linux-sbsa/cuda_sanitizer_api-linux-sbsa-12.6.77-archive.tar.xz
			)
		)
		jetson? (
			${BASE_URI}/cuda_cccl/linux-aarch64/cuda_cccl-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cudart/linux-aarch64/cuda_cudart-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cuobjdump/linux-aarch64/cuda_cuobjdump-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_cuxxfilt/linux-aarch64/cuda_cuxxfilt-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvcc/linux-aarch64/cuda_nvcc-linux-aarch64-12.6.85-archive.tar.xz
			${BASE_URI}/cuda_nvdisasm/linux-aarch64/cuda_nvdisasm-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvml_dev/linux-aarch64/cuda_nvml_dev-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvprune/linux-aarch64/cuda_nvprune-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_nvtx/linux-aarch64/cuda_nvtx-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/cuda_profiler_api/linux-aarch64/cuda_profiler_api-linux-aarch64-12.6.77-archive.tar.xz
			${BASE_URI}/libnvfatbin/linux-aarch64/libnvfatbin-linux-aarch64-12.6.77-archive.tar.xz
			cublas? (
				${BASE_URI}/libcublas/linux-aarch64/libcublas-linux-aarch64-12.6.4.1-archive.tar.xz
			)
			cufft? (
				${BASE_URI}/libcufft/linux-aarch64/libcufft-linux-aarch64-11.3.0.4-archive.tar.xz
			)
			cufile? (
				${BASE_URI}/libcufile/linux-aarch64/libcufile-linux-aarch64-1.11.1.6-archive.tar.xz
			)
			curand? (
				${BASE_URI}/libcurand/linux-aarch64/libcurand-linux-aarch64-10.3.7.77-archive.tar.xz
			)
			cusolver? (
				${BASE_URI}/libcusolver/linux-aarch64/libcusolver-linux-aarch64-11.7.1.2-archive.tar.xz
			)
			cusparse? (
				${BASE_URI}/libcusparse/linux-aarch64/libcusparse-linux-aarch64-12.5.4.2-archive.tar.xz
			)
			debugger? (
				${BASE_URI}/cuda_gdb/linux-aarch64/cuda_gdb-linux-aarch64-12.6.77-archive.tar.xz
			)
			npp? (
				${BASE_URI}/libnpp/linux-aarch64/libnpp-linux-aarch64-12.3.1.54-archive.tar.xz
			)
			nsight? (
				${BASE_URI}/nsight_compute/linux-aarch64/nsight_compute-linux-aarch64-2024.3.2.3-archive.tar.xz
			)
			nvjpeg? (
				${BASE_URI}/libnvjpeg/linux-aarch64/libnvjpeg-linux-aarch64-12.3.3.54-archive.tar.xz
			)
			nvrtc? (
				${BASE_URI}/cuda_nvrtc/linux-aarch64/cuda_nvrtc-linux-aarch64-12.6.85-archive.tar.xz
				${BASE_URI}/libnvjitlink/linux-aarch64/libnvjitlink-linux-aarch64-12.6.85-archive.tar.xz
			)
			profiler? (
				${BASE_URI}/cuda_cupti/linux-aarch64/cuda_cupti-linux-aarch64-12.6.80-archive.tar.xz
			)
			sanitizer? (
				${BASE_URI}/cuda_sanitizer_api/linux-aarch64/cuda_sanitizer_api-linux-aarch64-12.6.77-archive.tar.xz
			)
		)
	)
"

LICENSE="NVIDIA-CUDA"
SLOT="$(ver_cut 1-2)"
KEYWORDS="-* ~amd64 ~arm64"
IUSE="clang +cublas +cufft +cufile +curand +cusolver +cusparse debugger jetson +npp nsight +nvjpeg +nvrtc profiler rdma sanitizer static-libs test"
REQUIRED_USE="
	cusolver? ( cublas cusparse )
	cusparse? ( nvrtc )
	rdma? ( cufile )
	jetson? ( arm64 )
"
RESTRICT="bindist mirror strip !test? ( test )"

RDEPEND="
	cufile? ( sys-process/numactl )
	debugger? ( dev-libs/gmp sys-libs/ncurses arm64? ( dev-libs/expat ) )
	nsight? ( dev-libs/elfutils virtual/zlib )
	rdma? ( sys-cluster/rdma-core )
	<sys-devel/gcc-14_pre[cxx]
	clang? ( <llvm-core/clang-19_pre )
"
DEPEND="${RDEPEND}"

# Optional: only the graphical interfaces of Nsight need a desktop's libraries
REQUIRES_EXCLUDE+="
	libEGL.so.* libGL* libOpenGL.so.* libQt*
	libX* libdbus-1.so.* libdrm.so.* libexpat.so.*
	libfontconfig.so.* libfreetype.so.* libgbm.so.* libg*-2.0.so.*
	libnspr4.so libnss* libplc4.so libplds4.so
	libpng16.so.* libsmime3.so libtiff.so.* libwayland-*
	libxcb* libxkb* libxshmfence.so.* libzstd.so.*
"
# Optional: only Nsight's metrics of InfiniBand need these
REQUIRES_EXCLUDE+="
	libcurl.so.* libibmad.so.* libibumad.so.* libibverbs.so.*
	libucm.so.* libucp.so.* libucs.so.* libuct.so.*
"
# Optional: only those metrics and the graphical interfaces need Kerberos
REQUIRES_EXCLUDE+=" libcom_err.so.* libgssapi_krb5.so.* libk5crypto.so.* libkrb5.so.*"
# Optional: cuda-gdb takes whichever Python it finds, or none
REQUIRES_EXCLUDE+=" libcrypt.so.1 libpython3*"

CUDA_PREFIX="/opt/cuda-${SLOT}"
CUDA_MAX_GCC="13"

QA_PREBUILT="*"
NVIDIA_DOWNLOAD_MIB="
	99
	cublas? ( 499 )
	cufft? ( 455 )
	cufile? ( 40 )
	curand? ( 81 )
	cusolver? ( 167 )
	cusparse? ( 242 )
	debugger? ( 62 )
	npp? ( 192 )
	nsight? ( 653 )
	nvjpeg? ( 3 )
	nvrtc? ( 61 )
	profiler? ( 14 )
	sanitizer? ( 10 )
"
NVIDIA_MIN_DRIVER="525.60.13"
NVIDIA_GPUS="50 52 53 60 61 62 70 72 75 80 86 87 89 90"

NVIDIA_LIBRARIES="
	cudart
	cudart_static
	cublas? ( cublas cublasLt )
	cufft? ( cufft )
	curand? ( curand )
	cusolver? ( cusolver )
	cusparse? ( cusparse )
	npp? ( nppc )
	nvrtc? ( nvrtc )
	profiler? ( cupti )
"
NVIDIA_HEADERS="
	cuda.h
	cuda_runtime.h
	crt/host_config.h
"
NVIDIA_PROGRAMS="
	nvcc
	cicc
	ptxas
	debugger? ( cuda-gdb )
	nsight? ( ncu )
	sanitizer? ( compute-sanitizer )
"

src_compile() {
	default

	use test || return 0
	local GPU_TEST_TREE="${S}"
	local -x COMPAT_GCC=13 COMPAT_CLANG=18
	local -x COMPAT_SM="50 52 53 60 61 62 70 72 75 80 86 87 89 90"

	gpu-test_compile "cudart launches a kernel" <<-'EOF'
		nvcc -arch=all "${FILESDIR}"/kernel.cu -cudart shared -o kernel
	EOF
	use cublas && gpu-test_compile "cuBLAS and NVBLAS multiply matrices" <<-'EOF'
		nvcc -O2 "${FILESDIR}"/cublas.cpp -lcublas -lnvblas -o cublas
	EOF
	use cublas && gpu-test_compile "cuBLASLt multiplies matrices" <<-'EOF'
		nvcc "${FILESDIR}"/cublaslt.cpp -lcublasLt -o cublaslt
	EOF
	use cufft && gpu-test_compile "cuFFT and cuFFTW transform a signal" <<-'EOF'
		nvcc "${FILESDIR}"/cufft.cpp -lcufft -lcufftw -o cufft
	EOF
	use curand && gpu-test_compile "cuRAND generates a sequence" <<-'EOF'
		nvcc "${FILESDIR}"/curand.cpp -lcurand -o curand
	EOF
	use cusolver && gpu-test_compile "cuSOLVER and cuSOLVERMg solve equations" <<-'EOF'
		nvcc "${FILESDIR}"/cusolver.cpp -lcusolver -lcusolverMg -o cusolver
	EOF
	use cusparse && gpu-test_compile "cuSPARSE multiplies a vector" <<-'EOF'
		nvcc "${FILESDIR}"/cusparse.cpp -lcusparse -o cusparse
	EOF
	use npp && gpu-test_compile "NPP processes an image" <<-'EOF'
		nvcc -std=c++17 "${FILESDIR}"/npp.cpp -lnpp{c,ial,icc,idei,if,ig,im,ist,isu,itc,s} -o npp
	EOF
	use nvjpeg && gpu-test_compile "nvJPEG encodes and decodes an image" <<-'EOF'
		nvcc "${FILESDIR}"/nvjpeg.cpp -lnvjpeg -o nvjpeg
	EOF
	use nvrtc && gpu-test_compile "NVRTC compiles a kernel" <<-'EOF'
		nvcc "${FILESDIR}"/nvrtc.cpp -lnvrtc -o nvrtc
	EOF
	use nvrtc && gpu-test_compile "nvJitLink links a kernel and nvFatbin packs it" <<-'EOF'
		nvcc "${FILESDIR}"/nvjitlink.cpp -lnvJitLink -lnvfatbin -o nvjitlink
	EOF
	use profiler && gpu-test_compile "CUPTI traces kernels" <<-'EOF'
		nvcc -arch=all "${FILESDIR}"/cupti.cu -lcupti -o cupti
	EOF
}

src_test() {
	local GPU_TEST_TREE="${S}"
	local -x COMPAT_GCC=13 COMPAT_CLANG=18
	local -x COMPAT_SM="50 52 53 60 61 62 70 72 75 80 86 87 89 90"
	gpu-test_sandbox write

	gpu-test_command "hold compat.yaml against nvcc" 10m <<-'EOF'
		bash "${FILESDIR}"/check-compat.sh
	EOF

	gpu-test_command "cudart launches a kernel" 10m <<-'EOF'
		./kernel
	EOF

	if use cublas; then
		gpu-test_command "cuBLAS and NVBLAS multiply matrices" 10m <<-'EOF'
			# NVBLAS insists on a BLAS for the CPU. This library is none, so only the GPU can give the result.
			echo NVBLAS_CPU_BLAS_LIB libm.so.6 > nvblas.conf
			NVBLAS_CONFIG_FILE=nvblas.conf ./cublas
		EOF
	fi

	if use cublas; then
		gpu-test_command "cuBLASLt multiplies matrices" 10m <<-'EOF'
			./cublaslt
		EOF
	fi

	if use cufft; then
		gpu-test_command "cuFFT and cuFFTW transform a signal" 10m <<-'EOF'
			./cufft
		EOF
	fi

	if use curand; then
		gpu-test_command "cuRAND generates a sequence" 10m <<-'EOF'
			./curand
		EOF
	fi

	if use cusolver; then
		gpu-test_command "cuSOLVER and cuSOLVERMg solve equations" 10m <<-'EOF'
			./cusolver
		EOF
	fi

	if use cusparse; then
		gpu-test_command "cuSPARSE multiplies a vector" 10m <<-'EOF'
			./cusparse
		EOF
	fi

	if use npp; then
		gpu-test_command "NPP processes an image" 10m <<-'EOF'
			./npp
		EOF
	fi

	if use nvjpeg; then
		gpu-test_command "nvJPEG encodes and decodes an image" 10m <<-'EOF'
			./nvjpeg
		EOF
	fi

	if use nvrtc; then
		gpu-test_command "NVRTC compiles a kernel" 10m <<-'EOF'
			./nvrtc
		EOF
	fi

	if use nvrtc; then
		gpu-test_command "nvJitLink links a kernel and nvFatbin packs it" 10m <<-'EOF'
			./nvjitlink
		EOF
	fi

	if use profiler; then
		gpu-test_command "CUPTI traces kernels" 10m <<-'EOF'
			./cupti
		EOF
	fi

	gpu-test_finish
}
