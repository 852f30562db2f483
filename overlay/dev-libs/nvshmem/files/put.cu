// With one process, the next one is itself.
#include <cstdio>
#include <nvshmem.h>
#include <nvshmemx.h>

__global__ void put(int *target) { nvshmem_int_p(target, 42, (nvshmem_my_pe() + 1) % nvshmem_n_pes()); }

int main() {
    cudaSetDevice(0);
    nvshmem_init();
    int *target = static_cast<int *>(nvshmem_calloc(1, sizeof(int)));
    put<<<1, 1>>>(target);
    nvshmemx_barrier_all_on_stream(0);

    int found = 0;
    cudaError_t status = cudaMemcpy(&found, target, sizeof found, cudaMemcpyDeviceToHost);
    std::printf("%s, and the target has %d\n", cudaGetErrorString(status), found);
    nvshmem_free(target);
    nvshmem_finalize();
    return status != cudaSuccess || found != 42;
}
