"""The GPU path with no screen: its outputs against transformers', its speed beside sentence-transformers.

    python benchmarks/gpu.py POSTS [--random-weights FOLDER]

`--random-weights` is for a machine that cannot download LaBSE: FOLDER has its config.json and tokenizer
files, and seeded random weights are written there. The speed is the same; the scores mean nothing.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from msgspec import structs
from sentence_transformers import SentenceTransformer
from speed import distinct_posts, rate
from transformers import AutoConfig, AutoModel, AutoTokenizer

from tocsin.core.settings import Settings
from tocsin.models import load
from tocsin.models.encoder.spec import EncoderSpec
from tocsin.models.urgency.cleaning import clean


def gap_from_transformers(model, texts):
    """The greatest distance between the two mean states, as a share of their length."""
    encoder = model.encoders.build(EncoderSpec(window=512))
    folder = encoder.checkpoint.folder
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt").to("cuda")
    with torch.inference_mode():
        hidden = AutoModel.from_pretrained(folder).cuda()(**inputs).last_hidden_state
    mask = inputs["attention_mask"][..., None]
    plain = ((hidden * mask).sum(1) / mask.sum(1)).cpu()
    return ((encoder.pool(texts) - plain).norm(dim=1) / plain.norm(dim=1)).max()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("posts", type=Path)
    parser.add_argument("--random-weights", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if folder := arguments.random_weights:
        torch.manual_seed(0)
        AutoModel.from_config(AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    texts = distinct_posts(arguments.posts, 120_000)
    warm, texts = texts[:10_000], texts[10_000:]

    def warm_model(**settings):
        model = load(Settings(model={"encoder": folder, "device": "cuda", "shortcuts": False, **settings}))
        if folder:  # random weights would flag every post; the real ones flag under 2%
            ensemble = model.urgency
            lines = (
                np.quantile(ensemble.score(warm[:2000], list(map(clean, warm[:2000]))).odds, 0.99, axis=0)
                + 0.01
            )
            voters = (
                structs.replace(v, line=line) for v, line in zip(ensemble.spec.voters, lines, strict=True)
            )
            ensemble.spec = structs.replace(ensemble.spec, voters=tuple(voters))
        model.assess(warm)
        return model

    model = warm_model()
    print(f"{torch.cuda.get_device_name()}, {torch.get_num_threads()} cores, {len(texts):,} distinct posts")
    print(f"Greatest gap from transformers in fp32: {gap_from_transformers(model, texts[:512]):.5f}")
    full = model.assess(texts[:8000])
    on_cpu = load(
        Settings(model={"encoder": folder, "device": "cpu", "precision": "fp32", "shortcuts": False})
    )
    gap = max(abs(a.urgency - b.urgency) for a, b in zip(full, on_cpu.assess(texts[:64]), strict=False))
    print(f"Greatest gap in urgency from the CPU in fp32: {gap:.5f}")
    print(f"Flagged: {sum(a.urgent for a in full) / len(full):.1%}")

    peer = SentenceTransformer(str(model.urgency.reader.encoder.checkpoint.folder), device="cuda").half()
    peer.encode(warm, batch_size=256)
    best, size = max(
        (rate(lambda t, n: peer.encode(t, batch_size=n), texts[:20_000], n), n)
        for n in (256, 512, 1024, 2048)
    )
    ours = sorted(rate(warm_model().assess, texts) for _ in range(3))[1]
    print(f"sentence-transformers in fp16, at its best batch size of {size}: {best:,.0f} posts/s")
    print(f"Tocsin, text in to assessments out: {ours:,.0f} posts/s, {ours / best:.1f}x")

    model = warm_model()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(
        (torch.cuda.memory_reserved() + 3e8) / torch.cuda.mem_get_info()[1]
    )
    gap = max(abs(a.urgency - b.urgency) for a, b in zip(full, model.assess(texts[:8000]), strict=True))
    print(f"With 300 MB of the GPU's memory left, all were assessed, with a greatest gap of {gap:.5f}")


if __name__ == "__main__":
    main()
