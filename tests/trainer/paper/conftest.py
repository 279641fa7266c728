"""Invented posts, a cipher of them in Sinhala's letters, and tiny encoders with random weights."""

import json
import random
from types import SimpleNamespace

import pytest
import torch

from tocsin.models.encoder.engine import Encoders
from tocsin.trainer.urgency.labels import Example
from tocsin.trainer.urgency.paper import networks

WHO = [
    "my family",
    "the children",
    "our neighbours",
    "two old men",
    "the teachers",
    "some farmers",
    "my sister",
]
URGENT = ["are trapped and need rescue", "need water urgently please help", "are injured please send help"]
CALM = ["enjoyed the football match", "watched a funny movie", "bought cheap tickets online"]
WHERE = ["near the bridge", "at the school", "behind the market", "in the village", "beside the station"]
WHEN = ["today", "this morning", "since yesterday", "right now", "again tonight"]
WORDS = sorted({word for phrase in WHO + URGENT + CALM + WHERE + WHEN for word in phrase.split()})
CIPHER = str.maketrans("abcdefghijklmnopqrstuvwxyz", "කඛගඝචඡජඣටඨඩඪණතථදධනපඵබභමයරල")


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr(networks, "_LEAST_STEPS", 40)


@pytest.fixture(scope="session")
def posts():
    every = [
        Example(text=f"{who} {what} {where} {when}", levels=(2,) if what in URGENT else (0,), lang="en")
        for who in WHO
        for what in URGENT + CALM
        for where in WHERE
        for when in WHEN
    ]
    random.Random(0).shuffle(every)
    return SimpleNamespace(
        training=every[:80],
        test=every[80:140],
        unlabelled=[example.text for example in every[140:]],
        words=WORDS,
        cipher=lambda text: text.translate(CIPHER),
    )


@pytest.fixture(scope="session")
def parallel(posts, tmp_path_factory):
    path = tmp_path_factory.mktemp("parallel") / "si.tsv"
    path.write_text("".join(f"{text}\t{posts.cipher(text)}\n" for text in posts.unlabelled), "utf-8")
    return path


@pytest.fixture
def encoders():
    return Encoders()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizer

    folder, words = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_xlm(tmp_path_factory):
    """It reads letter by letter."""
    from transformers import XLMConfig, XLMModel, XLMTokenizer

    folder = tmp_path_factory.mktemp("xlm")
    pieces = ["<s>", "</s>", "<pad>", "<unk>", *(c + end for c in map(chr, CIPHER) for end in ("", "</w>"))]
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    (folder / "merges.txt").write_text("")
    torch.manual_seed(0)
    XLMModel(XLMConfig(vocab_size=len(pieces), emb_dim=32, n_layers=2, n_heads=2)).save_pretrained(folder)
    XLMTokenizer(str(folder / "vocab.json"), str(folder / "merges.txt")).save_pretrained(folder)
    return str(folder)
