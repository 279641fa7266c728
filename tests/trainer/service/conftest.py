import itertools
import shutil

import pytest
from shorthand import drain
from small_world import CALM, PLEAS, missed_pleas, sentences, small_bundle
from sqlalchemy import select

from tocsin.core.post import Post, now
from tocsin.core.retraining import Run
from tocsin.core.settings import load_settings
from tocsin.models import load
from tocsin.models.bundle import open_bundle, read_arrays, seal, write_arrays
from tocsin.models.promoted import digest, pack
from tocsin.storage.desk.corrections import correct
from tocsin.storage.desk.desk import Desk
from tocsin.storage.models import ModelStore
from tocsin.storage.schema import posts
from tocsin.trainer.service.run import retrain
from tocsin.triage.reader import Reader


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    return small_bundle(tmp_path_factory.mktemp("small"))


class Site:
    """A deployment of the small bundle, turned by hand."""

    def __init__(self, database, bundle, folder):
        self.database, self.bundle, self._folder = database, bundle, folder
        self.settings, self.store = load_settings(), ModelStore(database)
        self.desk = Desk(database, Reader(self.settings.desk), self.settings.desk)
        self._ids = itertools.count()

    def post(self, texts):
        """Gives their pks."""
        arrivals = [Post(source="x", id=str(next(self._ids)), text=text) for text in texts]
        drain(self.database, self.settings, load(), arrivals)
        pks = {row.id: row.pk for row in self.rows()}
        return [pks[post.id] for post in arrivals]

    def correct(self, texts, **label):
        pks = self.post(texts)
        for pk in pks:
            correct(self.desk, pk, "ana", **label)
        return pks

    def review(self, flipped=False):
        """A shift's corrections in the new disaster."""
        self.correct([*missed_pleas(45), *sentences(15, PLEAS, 0)], level=0 if flipped else 3)
        self.correct(sentences(30, CALM, 0), level=3 if flipped else 0)

    def retrain(self):
        return {run.model: run for run in retrain(self.settings, self.store)}

    def rows(self):
        with self.database.read() as connection:
            return connection.execute(select(posts).order_by(posts.c.pk)).all()

    def promote(self, bias, spoil=lambda archive: archive):
        """Past the gate: the base, with `bias` added to the odds of level 3. Gives its version."""
        folder, base = self._folder / f"promoted-{next(self._ids)}", self.bundle / "urgency"
        part = shutil.copytree(self.bundle, folder) / "urgency"
        heads = read_arrays(part / "heads.safetensors")
        heads["bias"][3] += bias
        write_arrays(part / "heads.safetensors", heads)
        seal(part)
        version = open_bundle(folder).version
        run = Run(
            model="urgency",
            started_at=now(),
            ended_at=now(),
            verdict="promoted",
            reason="",
            candidate=version,
        )
        archive = spoil(pack(part, base))
        assert self.store.promote(run, digest(base), digest(part), archive, self.store.promotions())
        return version


@pytest.fixture
def site(database, bundle, monkeypatch, tmp_path):
    monkeypatch.setenv("TOCSIN_MODEL__BUNDLE", str(bundle))
    monkeypatch.setenv("TOCSIN_RETRAIN__OWN_BUNDLE", "true")
    return Site(database, bundle, tmp_path)
