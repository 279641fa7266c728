"""What the screen, the early exits and int8 cost together: the posts that the plain fp32 model ranks higher.

python benchmarks/shortcuts.py dev.jsonl dev_translated.jsonl dev_humaid_labels.jsonl --texts HumAID/
"""

import argparse
from pathlib import Path

from tocsin.core.settings import Settings
from tocsin.ingest.options import Options
from tocsin.models import load
from tocsin.trainer.urgency.evaluate import labelled_sets


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--texts", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    fast = load(Settings(model={"dialect": False}))
    plain = load(Settings(model={"dialect": False, "precision": "fp32", "shortcuts": False}))
    print("| set | urgent lost | level 3 lost | level 3 called 2 | level 1 lost | newly flagged |")
    print("| --- " * 6 + "|")
    for name, examples in labelled_sets(arguments.files, Options(), texts=arguments.texts):
        texts = [example.text for example in examples]
        pairs = [(a.level, b.level) for a, b in zip(plain.assess(texts), fast.assess(texts), strict=True)]
        moves = ((2, 3), (0, 1)), ((3,), (0, 1)), ((3,), (2,)), ((1,), (0,)), ((0, 1), (2, 3))
        cells = (
            f"{sum(a in before and b in after for a, b in pairs)} of {sum(a in before for a, _ in pairs):,}"
            for before, after in moves
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
