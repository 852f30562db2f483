// Asks each library of one package for its version, which needs no GPU, and prints the package's version.
#include <cstdio>
#include <cuda_runtime.h>

#ifdef __CUDACC__
__global__ void kernel(double *x) { *x = rsqrt(*x); }
#endif

inline void print(long number, long major, long minor) {
    std::printf("version %ld.%ld.%ld\n", number / major, number % major / minor, number % minor);
}

// cuTENSOR 2.8.1 calls itself 2.8.0, and cudnn-frontend 1.16.1 calls itself 1.16.0.
inline void print_series(long number) { std::printf("version %ld.%ld\n", number / 10000, number / 100 % 100); }

template <typename Ask> static void print_properties(Ask ask) {
    int major = -1, minor = -1, patch = -1;
    ask(MAJOR_VERSION, &major), ask(MINOR_VERSION, &minor), ask(PATCH_LEVEL, &patch);
    std::printf("version %d.%d.%d\n", major, minor, patch);
}

#if defined(PROBE_TOOLKIT)
#include <cublas_v2.h>
#include <cufft.h>
#include <cufile.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <npp.h>
#include <nvjpeg.h>
#include <nvrtc.h>
#ifdef __CUDACC__
#include <thrust/version.h>
#endif

int main() {
    print_properties(cublasGetProperty);
    print_properties(cufftGetProperty);
    print_properties(curandGetProperty);
    print_properties(cusolverGetProperty);
    print_properties(cusparseGetProperty);
    print_properties(nvjpegGetProperty);
    std::printf("NPP %d, cuFile at %p\n", nppGetLibVersion()->major, reinterpret_cast<void *>(cuFileDriverOpen));
    int major = -1, minor = -1;
    nvrtcVersion(&major, &minor);
    std::printf("version %d.%d\n", major, minor);
    return major * 1000 + minor * 10 != CUDART_VERSION;
}
#elif defined(PROBE_CUDNN)
#include <cudnn.h>
int main() { print(cudnnGetVersion(), CUDNN_MAJOR < 9 ? 1000 : 10000, 100); }
#elif defined(PROBE_CUDSS)
#include <cudss.h>
int main() { print_properties(cudssGetProperty); }
#elif defined(PROBE_CUSPARSELT)
#include <cusparseLt.h>
int main() { print_properties(cusparseLtGetProperty); }
#elif defined(PROBE_CUTENSOR)
#include <cutensor.h>
int main() { print_series(cutensorGetVersion()); }
#elif defined(PROBE_NVCOMP)
#include <nvcomp.h>

int main() {
    nvcompProperties_t properties = {};
    nvcompGetProperties(&properties);
    print(properties.version, 1000, 100);
}
#elif defined(PROBE_NVSHMEM)
#include <nvshmem_host.h>

int main() {
    int major = -1, minor = -1, patch = -1;
    nvshmemx_vendor_get_version_info(&major, &minor, &patch);
    std::printf("version %d.%d.%d\n", major, minor, patch);
}
#elif defined(PROBE_NCCL)
#include <nccl.h>
int main() {
    int version = 0;
    ncclGetVersion(&version);
    print(version, 10000, 100);
}
#elif defined(PROBE_FRONTEND)
#include <cudnn_frontend.h>
int main() {
    print_series(CUDNN_FRONTEND_VERSION);
    return cudnn_frontend::detail::get_backend_version() != CUDNN_VERSION;
}
#endif
