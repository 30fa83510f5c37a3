"""CTranslate2's int8 encoder in the shape of ours: the fastest outside engine that we know of."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from srlfast.bench.workload import Workload
from srlfast.errors import MissingExtraError
from srlfast.pipeline.batch import plan_batches
from srlfast.pipeline.flow import Pipeline


def _random_encoder(config: dict[str, Any]) -> Any:
    from ctranslate2 import specs

    rng, hidden, inner = (
        np.random.default_rng(0),
        config["hidden_size"],
        config["intermediate_size"],
    )

    def matrix(*shape: int) -> Any:
        return 0.02 * rng.standard_normal(shape, np.float32)

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.embeddings[0].weight = matrix(config["vocab_size"], hidden)
    encoder.position_encodings.encodings = matrix(config["max_position_embeddings"], hidden)
    norms = [encoder.layernorm_embedding]
    for layer in encoder.layer:
        norms += [layer.self_attention.layer_norm, layer.ffn.layer_norm]
        linear = *layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1
        shapes = (3 * hidden, hidden), (hidden, hidden), (inner, hidden), (hidden, inner)
        for one, shape in zip(linear, shapes, strict=True):
            one.weight, one.bias = matrix(*shape), matrix(shape[0])
    for norm in norms:
        norm.gamma, norm.beta = 1 + matrix(hidden), matrix(hidden)
    model = specs.TransformerEncoderModelSpec(encoder)
    model.register_vocabulary(list(map(str, range(config["vocab_size"]))))
    model.validate()
    model.optimize(quantization="int8")
    return model


def ctranslate_encoder(sample: Workload, pipeline: Pipeline, threads: int) -> Callable[[], object]:
    """The encoder alone, with random weights. Like us, it runs a sorted batch on each core."""
    transformer = pipeline.spec.transformer
    if not transformer or transformer.config["model_type"] not in ("bert", "roberta"):
        raise MissingExtraError("the model's encoder is not BERT or RoBERTa")
    try:
        import ctranslate2
    except ImportError as error:
        raise MissingExtraError(
            "ctranslate2 is not installed; run pip install ctranslate2"
        ) from error
    with tempfile.TemporaryDirectory() as folder:
        _random_encoder(transformer.config).save(folder)
        encoder = ctranslate2.Encoder(
            folder, compute_type="int8", inter_threads=threads, intra_threads=1
        )
    sizes = np.minimum(list(map(pipeline.lexicon.size, sample.words)), transformer.max_pieces)
    batches = [
        [[1] * sizes[at] for at in one] for one in plan_batches(sizes, pipeline.batch_tokens)
    ]

    def work() -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(encoder.forward_batch, batches))

    return work
