from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_encoder
from torch import nn
from transformers import AutoModel

from tocsin.core.errors import ModelError, SettingsError
from tocsin.core.settings.model import ModelSettings
from tocsin.models.encoder.engine import Encoders
from tocsin.models.encoder.hardware import choose
from tocsin.models.encoder.int8 import Int8
from tocsin.models.encoder.spec import EncoderSpec
from tocsin.models.lanes import Lanes
from tocsin.trainer.finetune import Tuned, Tuning, finetune, measured

TEXTS = [
    "we are on the roof",
    "",
    "no water in the camp since monday and the children are ill",
    "stay safe all",
    "الحقونا",
]
X86 = choose("cpu").precision == "int8"


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return EncoderSpec(name=str(tiny_encoder(tmp_path_factory.mktemp("encoder"))), window=20)


def encoders(precision="fp32"):
    return Encoders(ModelSettings(device="cpu", precision=precision))


def plain(encoder, layers):
    model = AutoModel.from_pretrained(encoder.checkpoint.folder)
    ids = (torch.tensor([encoder.checkpoint.tokenizer.encode(text).ids]) for text in TEXTS)
    return torch.cat(
        [model(one, output_hidden_states=True).hidden_states[layers].mean(1) for one in ids]
    ).detach()


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_packed_encoder_stops_at_a_layer_with_what_transformers_gives(tmp_path, kind):
    encoder = encoders().build(EncoderSpec(name=str(tiny_encoder(tmp_path / kind, kind)), layers=2))
    torch.testing.assert_close(encoder.pool(TEXTS), plain(encoder, 2), atol=1e-4, rtol=1e-4)


def test_labse_by_name_gives_what_transformers_gives():
    encoder = encoders().build(EncoderSpec(layers=3))
    torch.testing.assert_close(encoder.pool(TEXTS), plain(encoder, 3), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("precision", ["bf16", "int8"] if X86 else ["bf16"])
def test_fast_precisions_stay_close_and_ignore_the_batch(spec, precision):
    tuned = measured(encoders(), spec, {}, TEXTS)
    exact = encoders().build(spec).pool(TEXTS)
    fast = encoders(precision).build(spec, tuned.tensors)
    assert fast.hardware.precision == precision
    together = fast.pool(TEXTS + ["something else altogether " * 3] * 200)[: len(TEXTS)]
    assert (together - exact).norm() < 0.03 * exact.norm()
    assert (together - torch.cat([fast.pool([text]) for text in TEXTS])).norm() < 0.01 * exact.norm()


if X86:

    def test_int8_does_not_clip_a_token_far_larger_than_any_seen():
        torch.manual_seed(0)
        weight, bias, x = torch.randn(64, 128), torch.randn(64), torch.randn(50, 128)
        projection = Int8(weight.clone(), bias, False, torch.stack([*x.aminmax(dim=0), x.mean(0)]))
        x[7, 3] = 150
        exact = x @ weight.T + bias
        assert ((projection(x) - exact).norm(dim=1) < 0.05 * exact.norm(dim=1)).all()


@given(words=st.integers(0, 200))
def test_windows_cover_a_text_to_its_end(spec, words):
    encoder = encoders().build(spec)
    text = " ".join(f"water {number}" for number in range(words))
    ids, tokens = encoder.checkpoint.tokenizer.encode(text).ids, encoder.tokenize(["help", text])
    windows = [window.tolist() for window in np.split(tokens.ids, tokens.starts[1:])][1:]
    assert tokens.owners.tolist() == [0] + [1] * len(windows)
    assert max(map(len, windows)) <= 20
    assert windows[0][:-1] == ids[: len(windows[0]) - 1]
    assert windows[-1][1:] == ids[1 - len(windows[-1]) :]
    assert {token for window in windows for token in window} == set(ids)


@pytest.mark.parametrize(
    "tuning", [Tuning(rank=4, frozen=1, rate=5e-3, epochs=30), Tuning(rank=0, rate=5e-4, epochs=30)]
)
def test_what_fine_tuning_learnt_is_served_from_its_folder(tmp_path, spec, tuning):
    torch.manual_seed(0)
    labels, head = torch.tensor([1, 0, 1, 0, 1]), nn.Linear(192, 2).requires_grad_(False)

    def loss(pooled, rows):
        return nn.functional.cross_entropy(head(pooled[3]), labels[rows])

    def served_loss(encoder):
        return loss({3: encoder.pool(TEXTS)}, torch.arange(5))

    finetune(encoders(), spec, tuning, TEXTS, head, loss).save(tmp_path)
    assert served_loss(encoders().open(tmp_path)) < 0.1 < 0.5 < served_loss(encoders().build(spec))
    again = finetune(
        encoders(),
        spec,
        Tuning(rank=tuning.rank, frozen=tuning.frozen, epochs=0),
        TEXTS,
        head,
        loss,
        start=Tuned.load(tmp_path),
    )
    assert served_loss(encoders().build(spec, again.tensors)) < 0.1


def test_a_lane_takes_one_core_and_leaves_other_threads_theirs():
    assert Lanes(gpu=False).each(lambda _: torch.get_num_threads(), 8) == [1] * 8
    with ThreadPoolExecutor() as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads()


def test_wrong_encoders_and_devices_are_named(tmp_path, spec):
    with pytest.raises(ModelError, match="does not hold a whole encoder"):
        Encoders(ModelSettings(encoder=tmp_path)).build(EncoderSpec())
    with pytest.raises(ModelError, match="has 3 layers"):
        encoders().build(EncoderSpec(name=spec.name, layers=4))
    with pytest.raises(SettingsError, match="cuda:99"):
        choose("cuda:99")
