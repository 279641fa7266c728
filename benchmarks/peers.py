"""The usual ways to run LaBSE, each at its best. A peer is a function of texts and a batch size."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from tocsin.models.encoder.checkpoint import Checkpoint
from tocsin.models.encoder.spec import LABSE, LABSE_REVISION, EncoderSpec

# Two of the peers report their use to their makers unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


def sentence_transformers(cache, texts):
    """As it comes: fp32."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(LABSE, revision=LABSE_REVISION, device="cpu")
    return lambda texts, size: model.encode(texts, batch_size=size)


def _sorted_batches(checkpoint, texts, size):
    rows = sorted((encoding.ids[:256] for encoding in checkpoint.tokenizer.encode_batch_fast(texts)), key=len)
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def ctranslate2(cache, texts):
    import ctranslate2

    checkpoint, folder = Checkpoint(EncoderSpec()), cache / "ctranslate2"
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(str(checkpoint.folder)).convert(
            str(folder), quantization="int8"
        )
    model = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=torch.get_num_threads())
    return lambda texts, size: list(map(model.forward_batch, _sorted_batches(checkpoint, texts, size)))


def _on_each_core(work, batches):
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, batches))


class _Layers(torch.nn.Module):
    """LaBSE but for its word table, which would take the file past ONNX's 2 GB."""

    def __init__(self, folder):
        from transformers import AutoModel

        super().__init__()
        self.bert = AutoModel.from_pretrained(folder, attn_implementation="eager")

    def forward(self, words, mask):
        hidden = self.bert.embeddings(inputs_embeds=words)
        return self.bert.encoder(hidden, (mask[:, None, None, :] - 1) * 1e4).last_hidden_state[:, 0]


def _onnx(checkpoint, cache):
    path = cache / "labse.onnx"
    if not path.exists():
        axes = {name: {0: "batch", 1: "length"} for name in ("words", "mask")}
        example = torch.zeros(2, 8, 768), torch.ones(2, 8)
        torch.onnx.export(
            _Layers(checkpoint.folder).eval(),
            example,
            path,
            input_names=list(axes),
            dynamic_axes=axes,
            dynamo=False,
            opset_version=17,
        )
    return path


def _padded(table, rows):
    ids = np.array([row + [0] * (len(rows[-1]) - len(row)) for row in rows])
    return {"words": table[ids], "mask": (ids > 0).astype(np.float32)}


def onnx_runtime(cache, texts):
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    checkpoint, path = Checkpoint(EncoderSpec()), cache / "labse-int8.onnx"
    if not path.exists():
        fused = optimize_model(
            str(_onnx(checkpoint, cache)), "bert", num_heads=12, hidden_size=768, opt_level=0
        )
        fused.model.opset_import.add(domain="com.microsoft", version=1)
        quantize_dynamic(fused.model, path, per_channel=True, extra_options={"DefaultTensorType": 1})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, table = onnxruntime.InferenceSession(path, options), checkpoint.tensor("words").numpy()
    return lambda texts, size: _on_each_core(
        lambda rows: session.run(None, _padded(table, rows)), _sorted_batches(checkpoint, texts, size)
    )


def openvino(cache, texts):
    import openvino

    checkpoint, path = Checkpoint(EncoderSpec()), cache / "labse-int8.xml"
    core, table = openvino.Core(), checkpoint.tensor("words").numpy()
    if not path.exists():
        import nncf

        sample = nncf.Dataset([_padded(table, rows) for rows in _sorted_batches(checkpoint, texts[:64], 4)])
        model = core.read_model(_onnx(checkpoint, cache))
        openvino.save_model(nncf.quantize(model, sample, model_type=nncf.ModelType.TRANSFORMER), path)
    streams = {"NUM_STREAMS": torch.get_num_threads(), "PERFORMANCE_HINT": "THROUGHPUT"}
    queue = openvino.AsyncInferQueue(core.compile_model(path, "CPU", streams))

    def run(texts, size):
        for rows in _sorted_batches(checkpoint, texts, size):
            queue.start_async(_padded(table, rows))
        queue.wait_all()

    return run


INT8 = {"CTranslate2": ctranslate2, "ONNX Runtime": onnx_runtime, "OpenVINO": openvino}
