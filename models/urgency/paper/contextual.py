"""Any Hugging Face encoder, frozen: BERT's family on the fast engine, any other through transformers."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from msgspec import structs
from torch import Tensor

from ....core.errors import ModelError
from ...encoder.checkpoint import FAMILY
from ...encoder.engine import Encoder, Encoders
from ...encoder.spec import EncoderSpec
from ..outputs import Floats

_BATCH = 32


class Plain:
    """An encoder as transformers runs it. No code from its repository is run."""

    def __init__(self, spec: EncoderSpec, config: Any, device: torch.device) -> None:
        from transformers import AutoModel, AutoTokenizer

        if spec.layers is not None and spec.layers > config.num_hidden_layers:
            raise ModelError(
                f"{spec.name} has {config.num_hidden_layers} layers, so it cannot stop after {spec.layers}."
            )
        options: dict[str, Any] = {"revision": spec.revision, "trust_remote_code": False}
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(spec.name, **options)
            model = AutoModel.from_pretrained(spec.name, dtype=torch.float32, **options)
        except (ImportError, OSError, ValueError) as error:
            raise ModelError(f"Cannot load the encoder {spec.name}: {str(error).strip()}") from None
        self._model = (model.get_encoder() if config.is_encoder_decoder else model).to(device).eval()
        self._spec, self._device, self.width = spec, device, int(config.hidden_size)
        self._lock = Lock()  # a tokenizer of transformers' may not be shared between threads

    @torch.inference_mode()
    def pool(self, texts: Sequence[str]) -> Tensor:
        """The mean of each text's hidden states. A long text is read in pieces."""
        with self._lock:
            rows = self._tokenizer(list(texts), verbose=False)["input_ids"] if texts else []
        size = self._spec.window
        pieces = [
            (owner, row[at : at + size]) for owner, row in enumerate(rows) for at in range(0, len(row), size)
        ]
        pieces.sort(key=lambda piece: len(piece[1]))
        sums = torch.zeros(len(texts), self.width)
        for first in range(0, len(pieces), _BATCH):
            owners, batch = zip(*pieces[first : first + _BATCH], strict=True)
            ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in batch], True, -1).to(
                self._device
            )
            mask = ids >= 0
            states = self._model(
                input_ids=ids.where(mask, self._tokenizer.pad_token_id or 0),
                attention_mask=mask.long(),
                output_hidden_states=True,
            ).hidden_states[self._spec.layers or -1]
            sums.index_add_(0, torch.tensor(owners), (states * mask[..., None]).sum(1).cpu())
        return sums / torch.tensor([max(len(row), 1) for row in rows])[:, None]


class Contextual:
    def __init__(self, spec: EncoderSpec, encoders: Encoders) -> None:
        self._encoder: Encoder | Plain
        try:
            self._encoder = encoders.build(spec)
            revision = self._encoder.checkpoint.revision
        except ModelError:
            if (config := _other_architecture(spec)) is None:
                raise
            self._encoder, revision = Plain(spec, config, encoders.hardware.device), config._commit_hash
        name = str(Path(spec.name).resolve()) if Path(spec.name).is_dir() else spec.name
        self.spec = structs.replace(spec, name=name, revision=revision)
        """Names these very weights, from any folder and on any later day."""

    def __call__(self, cleaned: Sequence[str]) -> Floats:
        return np.asarray(self._encoder.pool(cleaned).numpy(), np.float32)


def _other_architecture(spec: EncoderSpec) -> Any:
    """The encoder's configuration, if it is its architecture that the fast engine refuses."""
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(spec.name, revision=spec.revision, trust_remote_code=False)
    except (OSError, ValueError):
        return None
    return None if config.model_type in FAMILY and config.hidden_act == "gelu" else config
