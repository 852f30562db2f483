"""Builds extension.so in the current folder, with PyTorch's own builder. It needs no GPU."""

import os
import re
from pathlib import Path

from torch.utils.cpp_extension import load

# PyTorch would make nvcc use this compiler, which may be too new for it. Otherwise nvcc chooses one that suits it.
os.environ.pop("CC", None)
# With no such flag, PyTorch would ask the GPU for its architecture.
flags = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in re.findall(r"\d+", os.environ.get("CUDAARCHS", ""))]
load(
    "extension",
    [str(Path(__file__).with_name("extension.cu"))],
    extra_cuda_cflags=flags or ["-arch=all-major"],
    build_directory=os.getcwd(),
    is_python_module=False,
    verbose=True,
)
