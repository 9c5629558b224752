"""On AMD processors, torch's oneDNN multiplies float32 matrices about twice as fast as its default, MKL."""

import platform
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch


def use_fastest_kernels(network: torch.nn.Module) -> None:
    """Switch linear layers to oneDNN's private operator. If torch no longer has it, they stay as they are."""
    if _is_amd() and _onednn_works():
        for layer in network.modules():
            if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32:
                layer.forward = partial(_linear, layer.weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    result: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return result


def _is_amd() -> bool:
    with suppress(OSError):
        return b"AuthenticAMD" in Path("/proc/cpuinfo").read_bytes()
    return "AuthenticAMD" in platform.processor()


def _onednn_works() -> bool:
    with suppress(AttributeError, RuntimeError, TypeError):
        return _linear(torch.ones(1, 2), torch.ones(1), torch.ones(1, 2)).item() == 3
    return False
