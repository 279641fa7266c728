"""One pass of the encoder over many texts, keeping the mean state at several depths."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ...models.encoder.engine import Encoder
from ...models.encoder.tokens import Tokens
from ...models.lanes import Lanes

log = logging.getLogger(__name__)

_CHUNK = 8192


@dataclass(frozen=True)
class Survey:
    """A row for each text: its first window."""

    tokens: Tokens
    pooled: dict[int, Tensor]


def survey(encoder: Encoder, texts: Sequence[str], depths: Sequence[int], cache: Path) -> Survey:
    """`cache` is a folder for this encoder alone. A run that is stopped goes on from it."""
    tokens = encoder.tokenize(texts).firsts()

    @torch.inference_mode()
    def work(windows: list[int]) -> Sequence[Tensor]:
        order = tokens.lengths[windows].argsort(kind="stable")
        part = tokens.take(np.array(windows)[order])
        state = encoder.embed(*encoder.words(part.ids), part.lengths)
        pooled = [(state := encoder.advance(state, depth)).pooled().half().cpu() for depth in depths]
        return torch.stack(pooled, 1)[order.argsort()].unbind()

    cache.mkdir(parents=True, exist_ok=True)
    chunks = []
    for first in range(0, len(texts), _CHUNK):
        inputs = list(texts[first : first + _CHUNK]), list(depths), encoder.hardware.precision
        path = cache / f"{hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]}.safetensors"
        if not path.exists():
            log.info("Encoding: %d of %d texts done", first, len(texts))
            rows = Lanes(encoder.hardware.gpu).run(work, texts, list(range(first, first + len(inputs[0]))))
            save_file({"pooled": torch.stack(rows)}, path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        chunks.append(load_file(path)["pooled"])
    return Survey(tokens, dict(zip(depths, torch.cat(chunks).unbind(1), strict=True)))
