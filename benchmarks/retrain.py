"""What retraining gains on disasters that the model has not seen, and what a run costs.

    python benchmarks/retrain.py HUMAID_FOLDER LABELS.jsonl

HumAID is stored through the shipped model. In each draw 200 labelled posts are corrected in the order of the
review view, and each candidate is measured on the other labelled posts, through its serving path. In draw 0
any labelled post may be picked; in the others, a random two thirds. Nothing trained here is kept.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from sqlalchemy import func, select

from tocsin.core.incident import Filter
from tocsin.core.post import Post
from tocsin.core.settings import Settings
from tocsin.models.bundle import open_bundle
from tocsin.models.model import Model
from tocsin.models.promoted import digest
from tocsin.storage.database import FILE_NAME, open_database
from tocsin.storage.desk import browse, hooks
from tocsin.storage.desk.corrections import correct
from tocsin.storage.desk.desk import Desk
from tocsin.storage.models import ModelStore
from tocsin.storage.schema import posts
from tocsin.trainer.service import urgency
from tocsin.trainer.service.evidence import read_corrections
from tocsin.trainer.service.run import ANSWERS
from tocsin.trainer.service.trial import Trial
from tocsin.trainer.urgency.evaluate import texts_by_id
from tocsin.trainer.urgency.labels import read_examples
from tocsin.triage.reader import Reader

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from shorthand import drain

# Whether each learns from the corrections, and from pseudo-labels.
ARMS = {
    "neither: a refit on the bundle's memory": (False, False),
    "pseudo-labels alone": (False, True),
    "corrections alone": (True, False),
    "both": (True, True),
}
COLUMNS = ("AP", "recall", "precision")
# The command reports its own peak, because getrusage would count the memory of the process that started it.
MEASURED = """
import atexit, re, time
from tocsin.cli.main import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak()))
main()
"""


class Passed:
    """Stands for the encoder's state, with each window's mean at every depth."""

    def __init__(self, means, depth):
        self.means, self.depth = means, depth

    def pooled(self):
        return self.means[:, self.depth - 1]

    def take(self, windows):
        return Passed(self.means[windows], self.depth)


def encode_each_text_once(encoder):
    """Every candidate has the same encoder and reads the same texts. The timed run does without this."""
    advance, known = encoder.advance, {}

    def remembered(state, depth):
        if isinstance(state, Passed):
            return Passed(state.means, depth)
        windows = state.hidden.float().split(state.packing.lengths.tolist())
        keys = [hash(window.numpy(force=True).tobytes()) for window in windows]
        if new := [index for index, key in enumerate(keys) if key not in known]:
            state = state.take(np.array(new))
            means = [(state := advance(state, layer + 1)).pooled() for layer in range(encoder.depth)]
            known.update(zip((keys[index] for index in new), torch.stack(means, 1), strict=True))
        return Passed(torch.stack([known[key] for key in keys]), depth)

    encoder.advance = remembered


def stored(cache, model, texts, labelled, count):
    """A database of the labelled posts and enough others to make `count`, as a worker leaves it."""
    home = cache / f"{digest(model.bundle.parts['urgency'])}-{count}"
    if not home.exists():
        others = random.Random(0).sample(sorted(texts.keys() - labelled.keys()), count - len(labelled))
        ids = random.Random(0).sample([*labelled, *others], count)
        settings = Settings(home=tempfile.mkdtemp(dir=cache))
        with closing(open_database(settings)) as database:
            drain(database, settings, model, [Post(source="x", id=id, text=texts[id]) for id in ids])
            while hooks.tidy(database):
                pass
        settings.home.rename(home)
    return home / FILE_NAME


def reviewed(settings, source, labelled, draw, count, flipped=False):
    """A copy of the database with `count` corrections; and the ids of the posts that were corrected."""
    shutil.copy(source, settings.folder() / FILE_NAME)
    database = open_database(settings)
    desk = Desk(database, Reader(settings.desk), settings.desk)
    chance = random.Random(draw)
    offered = {id for id in labelled if not draw or chance.random() < 2 / 3}
    picked = [post for post in browse.review(desk, Filter(), 10**6) if post.id in offered][:count]
    for post in picked:
        label = labelled[post.id]
        level = 3 - label.levels[0] if flipped else label.levels[0]
        correct(desk, post.pk, "operator", level=level, needs=None if flipped else label.needs)
    return database, {post.id for post in picked}


def measured(model, examples):
    said = model.assess([example.text for example in examples])
    truth, flagged = np.array([e.urgent for e in examples]), np.array([a.urgent for a in said])
    precision = average_precision_score(truth, [a.urgency for a in said])
    return 100 * np.array([precision, flagged[truth].mean(), truth[flagged].mean()])


def candidate(settings, database, model, taught, pseudo):
    """As a run builds and judges it. Gives the model, and the checks that it fails."""
    corrections = read_corrections(ModelStore(database)).about(ANSWERS["urgency"])
    wishes = settings.retrain.model_copy(update={"pseudo_labels": pseudo})
    trial = Trial(
        settings.model_copy(update={"retrain": wishes}),
        database,
        "urgency",
        model.bundle,
        model.bundle.parts["urgency"],
        corrections if taught else replace(corrections, taught=[]),
        Path(tempfile.mkdtemp(dir=settings.home)),
        {},
    )
    trial.encoders = model.encoders
    urgency.build(trial)
    print(trial.counts, file=sys.stderr)
    failed = [check.name for check in urgency.judge(trial) if not check.passed]
    return Model(trial.candidate, settings.model, model.encoders), failed


def quality(model, source, labelled, options):
    results = {}
    encode_each_text_once(model.urgency.reader.encoder)
    for draw in options.draws:
        for flipped in (False, True):
            with tempfile.TemporaryDirectory() as home:
                settings = Settings(home=home)
                database, picked = reviewed(settings, source, labelled, draw, options.corrections, flipped)
                rest = [example for id, example in labelled.items() if id not in picked]
                before = measured(model, rest)
                rows = {} if flipped else {"no retraining": (before, None)}
                arms = {"flipped corrections": ARMS["both"]} if flipped else ARMS
                for name, arm in arms.items():
                    new, failed = candidate(settings, database, model, *arm)
                    rows[name] = measured(new, rest), failed
                database.close()
            for name, (figures, failed) in rows.items():
                results.setdefault(name, []).append((figures, figures[0] - before[0], failed == []))
                print(f"draw {draw}, {name}: {figures.round(1)} {failed or ''}", file=sys.stderr, flush=True)
    print(f"| | {' | '.join(COLUMNS)} | gain in AP (least to most) | promoted |\n{'| --- ' * 6}|")
    for name, rows in results.items():
        figures, gains, promoted = map(np.array, zip(*rows, strict=True))
        cells = [name, *(f"{figure:.1f}" for figure in figures.mean(0)), "", ""]
        if name != "no retraining":
            cells[-2] = f"{gains.mean():+.1f} ({gains.min():+.1f} to {gains.max():+.1f})"
            cells[-1] = f"{promoted.sum()} of {len(promoted)}"
        print(f"| {' | '.join(cells)} |", flush=True)


def fill(database, count):
    """Copies of the stored rows with their assessments. A first word of its own makes each a new text."""
    own = {"pk": "pk + :shift", "key": "randomblob(16)", "text": ":word || ' ' || text"}
    columns = posts.columns.keys()
    copied = f"SELECT {', '.join(own.get(name, name) for name in columns)} FROM posts WHERE pk <= :last"
    with database.write() as connection:
        size = connection.scalar(select(func.max(posts.c.pk)))
        for shift in range(size, count, size):
            word = "".join(chr(ord("a") + int(digit)) for digit in str(shift))
            values = {"shift": shift, "word": word, "last": min(size, count - shift)}
            connection.exec_driver_sql(f"INSERT INTO posts ({', '.join(columns)}) {copied}", values)
            connection.exec_driver_sql(
                "INSERT INTO features SELECT post_pk + :shift, feature_space, features FROM features "
                "WHERE post_pk <= :last",
                values,
            )


def cost(source, labelled, options, count):
    """The real command, with pseudo-labels on."""
    with tempfile.TemporaryDirectory() as home:
        database, _ = reviewed(Settings(home=home), source, labelled, 0, options.corrections)
        with closing(database):
            fill(database, count)
            variables = {"TOCSIN_HOME": home, "TOCSIN_RETRAIN__PSEUDO_LABELS": "true"}
            command = [sys.executable, "-c", MEASURED, "retrain", "--once"]
            began = time.monotonic()
            cpu, peak = map(float, subprocess.check_output(command, env=os.environ | variables).split())
            seconds = time.monotonic() - began
            (run,) = ModelStore(database).runs(1, "urgency")
    print(
        f"\n{count:,} stored posts: {seconds:.0f} s, {cpu:.0f} s of CPU, {peak / 1024:,.0f} MB at most. "
        f"{run.verdict}: {run.counts}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("humaid", type=Path, help="the folder with HumAID's *_train.tsv files")
    parser.add_argument("labels", type=Path, help="levels and needs by tweet id")
    parser.add_argument("--draws", type=int, nargs="*", default=range(5), help="none, to time a run only")
    parser.add_argument("--corrections", type=int, default=200)
    parser.add_argument("--assessed", type=int, default=5000, help="posts that go through the model")
    parser.add_argument("--stored", type=int, nargs="*", default=[100_000], help="posts for each timed run")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "tocsin-retrain-benchmark"))
    options = parser.parse_args()
    for name in [name for name in os.environ if name.upper().startswith("TOCSIN_")]:
        del os.environ[name]
    os.environ["TOCSIN_CONFIG"] = os.devnull

    texts = texts_by_id([options.humaid])
    labelled = {example.id: example for example in read_examples(options.labels, texts=texts)}
    model = Model(open_bundle(), Settings().model)
    options.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    source = stored(options.cache, model, texts, labelled, options.assessed)
    print(f"Bundle {model.version}\n")
    if options.draws:
        quality(model, source, labelled, options)
    for count in options.stored:
        cost(source, labelled, options, count)


if __name__ == "__main__":
    main()
