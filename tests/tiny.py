"""Small encoders with seeded random weights, in the published layouts."""

from collections import Counter

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tocsin.trainer.urgency.labels import WRITTEN, read_examples

SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]


def tiny_encoder(folder, kind="bert", layers=3, width=192):
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    # From these files alone, so that a new one does not change every test's model.
    files = (WRITTEN / f"written{name}.jsonl" for name in ("-ar-si-or", "-long", "-world", ""))
    examples = (example for file in files for example in read_examples(file))
    texts = (normalizer.normalize_str(e.text) for e in examples if e.lang in ("en", "ar"))
    words = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(text))
    # Counted here, because the library's trainer gives another vocabulary on each run.
    letters = sorted(set("".join(words)))
    pieces = [*SPECIAL, *letters, *(f"##{letter}" for letter in letters), *dict(words.most_common(4000))]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        intermediate_size=2 * width,
        pad_token_id=1,
        initializer_range=0.05,
    )
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
