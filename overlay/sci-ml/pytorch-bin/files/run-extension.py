"""Runs the extension that build-extension.py left in the current folder."""

import torch

torch.ops.load_library("./extension.so")
values = torch.arange(64.0)
torch.testing.assert_close(torch.ops.extension.cube(values.cuda()).cpu(), values**3)
