"""An encoder's features, kept on disk text by text: a run that is stopped, or given more posts, goes on."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....models.bundle import read_arrays
from ....models.urgency.outputs import Floats
from ....models.urgency.paper.contextual import Contextual
from .cache import digest, keep

log = logging.getLogger(__name__)

_SHARD = 2048


def encoder_key(encoder: Contextual) -> str:
    local = Path(encoder.spec.name)
    # A folder has no revision, and may be trained anew under the same name.
    stamps = sorted(path.stat().st_mtime_ns for path in local.iterdir()) if local.is_dir() else []
    return digest(encoder.spec, stamps)


def encoded(encoder: Contextual, cleaned: Sequence[str], cache: Path) -> Floats:
    folder = cache / f"features-{encoder_key(encoder)}"
    keys = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) for text in cleaned]
    known: dict[int, NDArray[np.float16]] = {}
    for path in folder.glob("*.safetensors"):
        shard = read_arrays(path)
        known.update(zip(shard["keys"].tolist(), shard["features"], strict=True))
    new = list({key: text for key, text in zip(keys, cleaned, strict=True) if key not in known}.items())
    for first in range(0, len(new), _SHARD):
        log.info("Encoding with %s: %d of %d texts", encoder.spec.name, first, len(new))
        some, texts = zip(*new[first : first + _SHARD], strict=True)
        features = encoder(texts).astype(np.float16)
        keep(
            folder / f"{digest(some)}.safetensors", {"keys": np.array(some, np.uint64), "features": features}
        )
        known.update(zip(some, features, strict=True))
    return np.array([known[key] for key in keys], np.float32)
