"""An encoder's published files: finding them, and reading their tensors under one set of names."""

import json
import sys
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor

from ...core.errors import ModelError
from .spec import LABSE, LABSE_REVISION, EncoderSpec
from .tokens import Ints

FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_WEIGHTS = "model.safetensors"
_FILES = ("config.json", "tokenizer.json", _WEIGHTS)
_WORDS = "embeddings.word_embeddings.weight"
_MODULES = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "out": ("attention.output.dense",),
    "norm1": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "norm2": ("output.LayerNorm",),
}


def _whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in _FILES)


def _download(name: str, revision: str | None) -> Path:
    """The hub's cache is asked first, so a machine that has the files makes no request."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(name, _WEIGHTS, revision=revision)
    if isinstance(cached, str) and _whole(Path(cached).parent):
        return Path(cached).parent
    print(f"Fetching the encoder {name}. This happens once.", file=sys.stderr)
    wanted = ["*.json", "*.txt", "*.model"]
    try:
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=[*wanted, _WEIGHTS]))
        if not (folder / _WEIGHTS).is_file():
            hub.hf_hub_download(name, "pytorch_model.bin", revision=revision)
    except Exception as error:  # the hub's client raises from three unrelated families
        raise ModelError(
            f"Cannot download the encoder {name} ({type(error).__name__}). Check its name, the connection "
            "and the free disk space, or set TOCSIN_MODEL__ENCODER to a folder that holds its files."
        ) from error
    return folder


def _converted(folder: Path) -> Path:
    """Have transformers rewrite a checkpoint of an older layout, once, beside the original."""
    from transformers import AutoModel, AutoTokenizer

    target = folder / "converted"
    if not _whole(target):
        AutoModel.from_pretrained(folder).save_pretrained(target)
        AutoTokenizer.from_pretrained(folder).save_pretrained(target)
    return target


class Checkpoint:
    """Safe to share between threads, and between encoders that differ in their adapters."""

    def __init__(self, spec: EncoderSpec, folder: Path | None = None) -> None:
        """`folder` stands in for the download."""
        self.revision = spec.revision or (LABSE_REVISION if spec.name == LABSE else None)
        if folder is None and Path(spec.name).is_dir():
            folder = Path(spec.name)
        if folder is None:
            folder = _download(spec.name, self.revision)
            self.revision = folder.name
        try:
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            if self.config.get("model_type") not in FAMILY or self.config.get("hidden_act") != "gelu":
                raise ModelError(f"{spec.name} cannot be adapted: its type is none of {', '.join(FAMILY)}.")
            self.folder = folder if _whole(folder) else _converted(folder)
            with safe_open(self.folder / _WEIGHTS, "pt") as file:
                names = file.keys()
        except (OSError, ValueError, SafetensorError) as error:
            raise ModelError(f"{folder} does not hold a whole encoder: {error}") from None
        # A checkpoint saved with a head has a prefix, and the first BERTs say gamma and beta in a norm.
        self._names = {
            name.removeprefix("bert.")
            .removeprefix("roberta.")
            .replace(".gamma", ".weight")
            .replace(".beta", ".bias"): name
            for name in names
        }
        self._lock = Lock()
        self._tables: dict[torch.device, Tensor] = {}

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _read(self, name: str) -> Tensor:
        # Opened anew each time, so that the pages leave this process when the tensor does.
        with safe_open(self.folder / _WEIGHTS, "pt") as file:
            tensor: Tensor = file.get_tensor(self._names[name])
        return tensor

    def tensor(self, name: str) -> Tensor:
        """`words`, `positions`, `norm.weight`, `norm.bias`, or a layer's, such as `3.qkv.weight`; in fp32."""
        match name.split("."):
            case ["words"]:
                return self._read(_WORDS).float()
            case ["positions"]:
                # RoBERTa counts positions from past its padding id. Every token is of the first segment.
                first = 0 if self.config["model_type"] == "bert" else self.config.get("pad_token_id", 1) + 1
                positions = self._read("embeddings.position_embeddings.weight")[first:].float()
                return positions + self._read("embeddings.token_type_embeddings.weight")[0]
            case ["norm", kind]:
                return self._read(f"embeddings.LayerNorm.{kind}").float().clone()
            case [layer, module, kind]:
                return torch.cat(
                    [self._read(f"encoder.layer.{layer}.{m}.{kind}") for m in _MODULES[module]]
                ).float()
        raise KeyError(name)

    def words(self, ids: Ints, device: torch.device) -> tuple[Tensor, Tensor]:
        """A table of word embeddings, and the row in it of each of `ids`.

        LaBSE's table is 1.5 GB. A GPU holds it whole, in half precision; a CPU reads the rows that it needs.
        """
        if device.type != "cpu":
            with self._lock:
                if device not in self._tables:
                    self._tables[device] = self._read(_WORDS).to(device, torch.float16)
            return self._tables[device], torch.from_numpy(ids).to(device)
        distinct, rows = np.unique(ids, return_inverse=True)
        start, dtype = self._words_layout
        table = torch.empty(len(distinct), self.config["hidden_size"], dtype=dtype)
        size = table.shape[1] * dtype.itemsize
        into = table.view(torch.uint8).numpy()
        with (self.folder / _WEIGHTS).open("rb", buffering=0) as file:
            for row, at in zip(into, (start + distinct * size).tolist(), strict=True):
                file.seek(at)
                file.readinto(row)
        return table.float(), torch.from_numpy(rows)

    @cached_property
    def _words_layout(self) -> tuple[int, torch.dtype]:
        """A safetensors file is the length of its header, the header in JSON, and the tensors."""
        with (self.folder / _WEIGHTS).open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            entry = json.loads(file.read(length))[self._names[_WORDS]]
        dtype = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}[entry["dtype"]]
        return 8 + length + entry["data_offsets"][0], dtype
