"""PyTorch computes on the GPU with each library, and on the CPU. The tests share a process, as the import is slow."""

import copy
import os
import re
from pathlib import Path

import torch
import triton
import triton.language as tl
from torch import Tensor, distributed, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import conv2d, mse_loss, scaled_dot_product_attention


def setup_function() -> None:
    torch.manual_seed(1)


def expect(on_gpu: Tensor, on_cpu: Tensor, tolerance: float = 1e-3) -> None:
    assert on_gpu.is_cuda
    torch.testing.assert_close(on_gpu.to(on_cpu), on_cpu, rtol=tolerance, atol=tolerance)


def test_cublas_multiplies_matrices() -> None:
    left, right = torch.randn(64, 96), torch.randn(96, 32)
    expect(left.cuda() @ right.cuda(), left @ right)


def test_cudnn_convolves_images() -> None:
    images, filters = torch.randn(2, 8, 16, 16), torch.randn(4, 8, 3, 3)
    shape = {"padding": (1, 1), "stride": (1, 1), "dilation": (1, 1), "groups": 1}
    # On a GPU, conv2d may take a kernel of PyTorch's own.
    result = torch.cudnn_convolution(
        images.cuda(), filters.cuda(), **shape, benchmark=False, deterministic=True, allow_tf32=False
    )
    expect(result, conv2d(images, filters, **shape))


def test_cufft_transforms_signals() -> None:
    signals = torch.randn(4, 256)
    expect(torch.fft.rfft(signals.cuda()), torch.fft.rfft(signals))


def test_cusolver_decomposes_a_matrix() -> None:
    matrix = torch.randn(48, 32)
    # PyTorch takes the argument `driver` only when it uses cuSOLVER.
    left, values, right = torch.linalg.svd(matrix.cuda(), full_matrices=False, driver="gesvd")
    expect(values, torch.linalg.svdvals(matrix))
    expect(left * values @ right, matrix)


def test_cusparse_multiplies_a_sparse_matrix() -> None:
    sparse, dense = torch.randn(64, 64).relu(), torch.randn(64, 32)
    expect(sparse.to_sparse_csr().cuda() @ dense.cuda(), sparse @ dense)


def test_cusparselt_multiplies_a_2_of_4_matrix() -> None:
    # Half precision has no rounding error for such small whole numbers.
    sparse, dense = torch.randint(1, 4, (2, 128, 128)).float()
    sparse[:, ::2] = 0
    packed = torch.sparse.SparseSemiStructuredTensorCUSPARSELT.from_dense(sparse.half().cuda())
    expect(torch.mm(packed, dense.half().cuda()), sparse @ dense)


def test_flash_attention() -> None:
    inputs = torch.randn(3, 2, 4, 128, 64).half()
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        result = scaled_dot_product_attention(*inputs.cuda(), is_causal=True)
    expect(result, scaled_dot_product_attention(*inputs.float(), is_causal=True), tolerance=1e-2)


def test_nccl_reduces() -> None:
    values = torch.randn(256)
    result = values.cuda()
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        # On one GPU a plain sum changes nothing. A sum with a factor makes NCCL run a kernel.
        distributed.all_reduce(result, distributed._make_nccl_premul_sum(3.0))
        expect(result, 3 * values)
    finally:
        distributed.destroy_process_group()


def train(network: nn.Module, images: Tensor, targets: Tensor) -> Tensor:
    """Gives the loss before each step."""
    optimizer = torch.optim.SGD(network.parameters(), lr=0.05)
    losses = []
    for _ in range(10):
        optimizer.zero_grad()
        loss = mse_loss(network(images), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def test_a_network_learns() -> None:
    on_cpu = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Conv2d(8, 1, 3))
    on_gpu = copy.deepcopy(on_cpu).cuda()
    images = torch.randn(16, 3, 12, 12)
    targets = images[:, :1, 2:-2, 2:-2]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        losses = train(on_gpu, images.cuda(), targets.cuda())
    expect(losses, train(on_cpu, images, targets))
    assert losses[-1] < losses[0] / 2


@triton.jit  # type: ignore[untyped-decorator]
def square(values: tl.tensor, BLOCK: tl.constexpr) -> None:
    places = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    block = tl.load(places)
    tl.store(places, block * block)


def test_triton_runs_a_kernel() -> None:
    values = torch.randn(4, 128)
    result = values.cuda()
    square[(4,)](result, BLOCK=128)
    expect(result, values**2)


def test_the_libraries_come_from_the_overlay() -> None:
    # PyTorch loads cuSOLVER only when it is first used.
    torch.linalg.cholesky(torch.eye(2).cuda())
    loaded = set(re.findall(r"/.*\.so\b.*", Path("/proc/self/maps").read_text()))
    ours = Path(os.environ.get("EPREFIX", "") + "/opt/cuda").resolve()
    names = "cublas cudart cudnn cufft cufile cupti curand cusolver cusparse cusparseLt nccl nvJitLink nvshmem_host"
    for name in names.split():
        files = [Path(file) for file in loaded if f"/lib{name}.so" in file]
        assert files, f"lib{name} is not loaded"
        assert all(file.is_relative_to(ours) for file in files), files
    assert [file for file in loaded if "/site-packages/nvidia/" in file] == []
