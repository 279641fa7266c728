"""Which device and precision to run on."""

from dataclasses import dataclass

import torch

from ...core.errors import SettingsError

_DTYPES = {"int8": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @property
    def gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def dtype(self) -> torch.dtype:
        """Of the hidden states."""
        return _DTYPES[self.precision]

    def unquantized(self) -> "Hardware":
        return Hardware(self.device, _cpu_floats()) if self.precision == "int8" else self


def cpu_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(capabilities.get(name) for name in features)


def cpu_has_bf16() -> bool:
    return cpu_has("avx512_bf16", "amx_bf16", "bf16")


def _cpu_floats() -> str:
    return "bf16" if cpu_has_bf16() else "fp32"


def choose(device: str = "auto", precision: str = "auto") -> Hardware:
    """Where a CPU has both, int8 does twice the multiplications of bf16 in a cycle."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = device.partition(":")
    if device != "cpu" and not (
        kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))
    ):
        raise SettingsError(
            f"model.device is {device!r}, but torch finds {torch.cuda.device_count()} GPUs. Use auto or cpu."
        )
    can_int8 = kind == "cpu" and cpu_has("avx2")
    if precision == "auto":
        precision = "fp16" if kind == "cuda" else "int8" if can_int8 else _cpu_floats()
    if precision == "int8" and not can_int8:
        raise SettingsError("model.precision int8 needs an x86 CPU with AVX2. Use auto.")
    return Hardware(torch.device(device), precision)
