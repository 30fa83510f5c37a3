"""The speed limit: this CPU's int8 matrix-product rate over the model's operations."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from srlfast import store
from srlfast.bench.timing import seconds
from srlfast.bench.workload import Workload
from srlfast.models.weights import load_network
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.probes import single_batches
from srlfast.runtime.eager import to_tensors

_ROWS, _INNER, _COLUMNS = 384, 1536, 384
_PRODUCTS = 200


def operations_per_sentence(pipeline: Pipeline, sample: Workload) -> float:
    """Multiplications and additions in the reference's matrix products, with no padding."""
    network = load_network(pipeline.spec, pipeline.folder.path / store.WEIGHTS)
    network.requires_grad_(False)
    # The counter does not see inside the fused attention kernel.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        for inputs in single_batches(pipeline.lexicon, sample.words):
            network(to_tensors(inputs, torch.device("cpu")))
    return float(counter.get_total_flops() / len(sample.words))


def int8_rate(threads: int) -> float:
    """Operations a second in ONNX Runtime's u8 x s8 product on every thread: the best of five."""
    from srlfast.runtime.onnx import CPU, onnxruntime  # not installed on Python 3.15

    rng = np.random.default_rng(0)
    weight = numpy_helper.from_array(rng.integers(-63, 64, (_INNER, _COLUMNS), np.int8), "w")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, (_ROWS, _INNER))],
        [helper.make_tensor_value_info("y", TensorProto.INT32, (_ROWS, _COLUMNS))],
        [weight],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, [CPU])
    inputs = {"x": rng.integers(0, 256, (_ROWS, _INNER), np.uint8)}

    def multiply(_: int) -> None:
        for _ in range(_PRODUCTS):
            session.run(None, inputs)

    with ThreadPoolExecutor(threads) as pool:
        best = min(seconds(lambda: list(pool.map(multiply, range(threads))))[0] for _ in range(5))
    return 2 * _ROWS * _INNER * _COLUMNS * _PRODUCTS * threads / best
