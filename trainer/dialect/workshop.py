"""Where members are fitted. Each is kept under the hash of what made it, so a stopped run resumes."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from ...core.errors import InputError
from ...models.bundle import read_arrays, write_arrays, write_json
from ...models.dialect.members import Batch, Members
from ...models.dialect.spec import ARRAYS_FILE, MEMBER_FILE, MemberSpec
from ...models.dialect.text import NORMALISERS
from ...models.encoder.engine import Encoders
from ...models.ngrams import Floats, TfIdf
from .encoder import fit_encoder
from .examples import Examples, Strings, digest, mixed
from .learners import fit_ngrams, source_weights
from .recipe import Learner

log = logging.getLogger(__name__)

_BATCH = 4096


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which appears at `path` complete or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        yield Path(scratch) / path.name
        if path.is_dir():
            path.rename(Path(scratch) / ".replaced")
        (Path(scratch) / path.name).replace(path)


def _key(*parts: object) -> str:
    return digest([msgspec.json.encode(parts).decode()])


@dataclass(frozen=True)
class Workshop:
    """Fits members for one set of labels. Members are known by key."""

    members: Members
    labels: list[str]
    corpus: Sequence[str] | Strings
    """The texts that n-gram vocabularies come from. With the same corpus, members share theirs."""

    @classmethod
    def at(cls, folder: Path, encoders: Encoders, examples: Examples) -> "Workshop":
        return cls(Members(folder, encoders), examples.names(), examples.texts)

    def fit(self, learner: Learner, examples: Examples, start: str | None = None) -> str:
        """`start` is an encoder member to go on from."""
        data = digest(examples.texts, examples.labels, examples.sources, self.labels)
        spec = self._spec(learner)
        key = _key(learner, data, spec.features, start)
        if self.members.path(key).exists():
            return key
        if learner.mix != "none":
            examples = mixed(examples, favour_rare=learner.mix == "rare")
        weights = source_weights(learner, examples)
        examples, weights = examples[weights > 0], weights[weights > 0]
        if len(examples.names()) < 2:
            raise InputError(
                "A member is left with fewer than two labels. Give more texts, or check `sources`."
            )
        log.info("Fitting %s to %s texts.", learner.kind, f"{len(examples):,}")
        labels, count = examples.indices(self.labels), len(self.labels)
        with whole(self.members.path(key)) as folder:
            write_json(folder / MEMBER_FILE, spec)
            if spec.kind == "encoder":
                earlier = self.members.path(start) if start else None
                tuned, arrays = fit_encoder(
                    self.members.encoders, learner, examples, labels, count, weights, earlier
                )
                tuned.save(folder)
            else:
                matrix = Batch(examples.texts.tolist()).rows(self.members.features(spec)).matrix()
                arrays = fit_ngrams(learner, matrix, labels, count, weights)
            write_arrays(folder / ARRAYS_FILE, arrays)
        return key

    def _spec(self, learner: Learner) -> MemberSpec:
        if learner.kind == "encoder":
            return MemberSpec(kind="encoder", normaliser=learner.normaliser)
        spec = MemberSpec(
            kind="trees" if learner.kind == "boosting" else "linear",
            normaliser=learner.normaliser,
            ngrams=learner.ngrams,
            features=_key(learner.normaliser, learner.ngrams, learner.min_texts, digest(self.corpus)),
        )
        if not (path := self.members.features_path(spec)).exists():
            texts = list(map(NORMALISERS[learner.normaliser], self.corpus))
            tfidf = TfIdf.fit(learner.ngrams, texts, learner.min_texts)
            if not tfidf.width:
                raise InputError(
                    f"No n-gram is in {learner.min_texts} texts. Give more, or lower `min_texts`."
                )
            with whole(path) as file:
                write_arrays(file, tfidf.tensors())
        return spec

    def scores(self, key: str, texts: Sequence[str] | Strings) -> Floats:
        """As the member gives them when served."""
        path = self.members.folder / "scores" / f"{key}-{digest(texts)}.safetensors"
        if not path.exists():
            member = self.members.open(key)
            scores = [np.zeros((0, len(self.labels)), np.float32)]
            scores += [
                member.scores(Batch(list(texts[at : at + _BATCH]))) for at in range(0, len(texts), _BATCH)
            ]
            with whole(path) as file:
                write_arrays(file, {"scores": np.concatenate(scores)})
        return read_arrays(path)["scores"]

    def deliver(self, key: str, part: Members, name: str) -> None:
        """Copy a member, with its vocabulary, into a bundle's part."""
        shutil.copytree(self.members.path(key), part.path(name))
        if (spec := self.members.spec(key)).features:
            part.features_path(spec).parent.mkdir(exist_ok=True)
            shutil.copyfile(self.members.features_path(spec), part.features_path(spec))
