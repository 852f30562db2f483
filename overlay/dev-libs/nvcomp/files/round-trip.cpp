#include <cstdio>
#include <nvcomp/lz4.hpp>
#include <vector>

static uint8_t *allocate(size_t size) {
    uint8_t *memory = nullptr;
    cudaMalloc(&memory, size);
    return memory;
}

int main() {
    const size_t size = 1 << 20;
    std::vector<uint8_t> sent(size), received(size);
    for (size_t at = 0; at < size; at++) sent[at] = at % 251;
    uint8_t *original = allocate(size), *restored = allocate(size);
    cudaMemcpy(original, sent.data(), size, cudaMemcpyHostToDevice);

    nvcomp::LZ4Manager manager(1 << 16);
    const auto packing = manager.configure_compression(size);
    uint8_t *packed = allocate(packing.max_compressed_buffer_size);
    manager.compress(original, packed, packing);
    const size_t packed_size = manager.get_compressed_output_size(packed);
    manager.decompress(restored, packed, manager.configure_decompression(packed));
    const cudaError_t status = cudaMemcpy(received.data(), restored, size, cudaMemcpyDeviceToHost);

    std::printf("%s, and %zu bytes became %zu\n", cudaGetErrorString(status), size, packed_size);
    return status != cudaSuccess || packed_size > size / 10 || received != sent;
}
