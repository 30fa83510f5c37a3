"""The GPU path. Without a GPU the same code runs on the CPU, with interpreted kernels."""

import json
import threading
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch

from srlfast import Parser, SrlfastError, store
from srlfast.bench.prose import make_sentences
from srlfast.core.options import BACKEND_NAMES, Options
from srlfast.parser import pipeline_of
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import load_pipeline
from srlfast.pipeline.probes import probe_batches
from srlfast.runtime import onnx
from srlfast.runtime.backends import BACKENDS
from srlfast.runtime.buckets import count_bucket, length_bucket
from srlfast.runtime.fused import FusedRuntime
from srlfast.runtime.halving import HalvingRuntime
from srlfast.runtime.numba_support import unfit_cpu
from srlfast.runtime.parity import divergence
from srlfast.support import hardware
from srlfast.text.samples import SAMPLES
from support import failure, structure

GPU = torch.cuda.is_available()
no_gpu = pytest.mark.skipif(GPU, reason="tests a machine without a GPU")


@pytest.fixture(scope="module")
def reference():
    return load_pipeline(device="cpu", backend="torch")


@pytest.fixture
def short_load_check(monkeypatch):
    """The interpreter is slow, and these tests make their own comparison."""
    if not GPU:
        monkeypatch.setattr("srlfast.pipeline.loading.SAMPLES", SAMPLES[1:2])


@pytest.mark.usefixtures("short_load_check")
@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"][: 3 if GPU else 2])
def test_triton_gives_the_frames_of_torch(reference, precision):
    fused = Parser.load(backend="triton", precision=precision, batch_tokens=48)
    # Several buckets, filler sentences, a bucket used twice, and batches in flight together.
    sentences = [*SAMPLES[:3], *SAMPLES[:3], SAMPLES[4]] + [*SAMPLES[:3]] * 50 * GPU
    found, wanted = fused.parse_tokens(sentences), reference.sentences(sentences)
    assert list(map(structure, found)) == list(map(structure, wanted))
    shapes = [shape for shape, _ in pipeline_of(fused).runtime._inner._slots]
    assert shapes == [(count_bucket(count), length_bucket(length)) for count, length in shapes]


# About twice what rounding costs the built-in model. Loading and export allow any model more.
NEAR = {"fp32": 0.0001, "fp16": 0.004, "bf16": 0.03, "int8": 0.035}
ON_CPU = [(name, one) for name, row in BACKENDS.items() for one in row.precisions["cpu"]]


@pytest.mark.usefixtures("short_load_check")
@pytest.mark.parametrize(("backend", "precision"), ON_CPU)
def test_every_backend_in_the_table_agrees_with_torch(reference, backend, precision):
    if backend == "triton" and GPU:
        pytest.skip("the interpreter is off where there is a GPU")
    if backend == "numba" and (reason := unfit_cpu()):
        pytest.skip(reason)
    fast = load_pipeline(device="cpu", backend=backend, precision=precision)
    slow = backend == "triton" or precision in ("fp16", "bf16")
    probes = probe_batches(fast.spec, SAMPLES[1:3] if slow else SAMPLES)
    assert divergence(reference.runtime, fast.runtime, probes) < NEAR[precision]


def test_the_options_name_the_backends_of_the_table():
    assert {"auto", *BACKENDS} == set(BACKEND_NAMES)
    assert {row.reference for row in BACKENDS.values()} == {"torch", "onnx", "numpy"}


def test_the_int8_products_are_fused_with_their_scaling(tmp_path):
    graphs = pytest.importorskip("onnx")  # gpu-check runs this file with the gpu extra alone

    def operators(path):
        nodes = graphs.load(path, load_external_data=False).graph.node
        return Counter(node.op_type for node in nodes)

    path, options = store.BUILT_IN / store.graph_name("int8"), onnx.onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnx._session(path, options, onnx.CPU, {})
    written, run = operators(path), operators(tmp_path / "optimised.onnx")
    assert written["MatMulInteger"] == run["MatMulIntegerToFloat"] >= 6 * 6
    assert run["MatMulInteger"] == 0


def test_the_fp16_graph_through_io_binding(reference):
    probes, device = (
        probe_batches(reference.spec, SAMPLES[:4]),
        "cuda:0" if onnx.has_cuda() and GPU else "cpu",
    )
    bound = onnx.BoundRuntime(store.BUILT_IN / store.graph_name("fp16"), "fp16", device, probes[2])
    assert divergence(reference.runtime, bound, probes) < NEAR["fp16"]


def test_a_provider_that_left_the_products_to_the_cpu_is_an_error(tmp_path):
    ran = [("Add", onnx.CUDA), ("FusedMatMul", onnx.CPU)]
    events = [{"cat": "Node", "args": {"op_name": op, "provider": by}} for op, by in ran]
    (tmp_path / "profile").write_text(json.dumps(events))
    with pytest.raises(SrlfastError, match="FusedMatMul ran elsewhere"):
        onnx.check_products_ran_on(onnx.CUDA, tmp_path / "profile")


@pytest.fixture
def unfused(reference, monkeypatch):
    """The GPU runtime around the plain network, which spares the interpreter's time."""
    network = reference.runtime._network
    runtime = FusedRuntime(network, reference.spec)
    network.fused = False
    return runtime, network, monkeypatch


def test_out_of_memory_halves_the_batch_and_goes_on(reference, unfused):
    runtime, network, monkeypatch = unfused
    score, room, tried = network.score, [2], []

    def cramped(inputs):
        tried.append(len(inputs["marks"]))
        if tried[-1] > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return score(inputs)

    wanted = reference.sentences(SAMPLES[:7])
    monkeypatch.setattr(network, "score", cramped)
    halving = Pipeline(reference.folder, HalvingRuntime(runtime))
    with pytest.warns(UserWarning, match="out of memory"):
        found = halving.sentences(SAMPLES[:7])
    assert list(map(structure, found)) == list(map(structure, wanted))
    tried.clear()
    halving.sentences(SAMPLES[:7])
    assert max(tried) == 2  # it remembers
    room[0] = 0
    with pytest.raises(SrlfastError, match="no memory for one sentence"):
        halving.sentences(SAMPLES[:1])


def test_little_comes_back_and_nothing_keeps_the_buffer_alive(reference, unfused):
    runtime, _, monkeypatch = unfused
    sentences, buffers = [text.split() for text in make_sentences(24)], []

    def fetch(tensor):
        buffers.append(tensor.numpy())
        return lambda: tensor

    monkeypatch.setattr(runtime._steps, "fetch", fetch)
    found = Pipeline(reference.folder, runtime).sentences(sentences)
    assert list(map(structure, found)) == list(map(structure, reference.sentences(sentences)))
    assert sum(buffer.nbytes for buffer in buffers) < 10_000 * len(sentences)
    rows = runtime.run(probe_batches(reference.spec, SAMPLES[:2])[0])
    assert not any(np.shares_memory(buffers[-1], array) for array in rows if array is not None)


def test_the_next_batch_starts_while_a_copy_is_awaited(reference, unfused):
    runtime, _, monkeypatch = unfused
    both = threading.Barrier(2, timeout=60)  # broken unless two batches wait at the same time

    def fetch(tensor):
        return lambda: (both.wait(), tensor)[1]

    monkeypatch.setattr(runtime._steps, "fetch", fetch)
    assert all(
        s.frames
        for s in Pipeline(reference.folder, runtime, Options(batch_tokens=1)).sentences(
            SAMPLES[1:3]
        )
    )


def test_the_next_texts_are_split_before_the_last_are_collected():
    read = []
    texts = (read.append(text) or text for text in make_sentences(20))
    next(Parser.load(device="cpu", batch_tokens=1).pipe(texts))
    assert 3 <= len(read) <= 6  # two chunks of about two texts each


class Wrong:
    """Gives each label the score of its neighbour."""

    workers, batch_tokens = 1, 99

    def __init__(self, right, folder, placement, options, probes):
        self._right, self.placement = right, placement

    def run(self, inputs):
        rows = self._right.run(inputs)
        return rows._replace(labels=np.roll(rows.labels, 1, axis=-1))


def test_a_new_backend_is_checked_without_asking_for_it(reference, monkeypatch):
    row = BACKENDS["onnx"]._replace(open=partial(Wrong, reference.runtime))
    monkeypatch.setitem(BACKENDS, "new", row)
    monkeypatch.setattr("srlfast.core.options.BACKEND_NAMES", (*BACKEND_NAMES, "new"))
    with pytest.raises(SrlfastError, match="new on cpu in int8 differs from the reference"):
        Parser.load(device="cpu", backend="new")


@pytest.fixture
def broken_gpu(monkeypatch, reference):
    """A GPU for which only triton is installed, and on which it answers wrongly."""
    monkeypatch.setattr(hardware, "cuda_devices", lambda: 1)
    for name, row in BACKENDS.items():
        monkeypatch.setitem(BACKENDS, name, row._replace(installed_for_cuda=lambda: False))
    wrong = partial(Wrong, reference.runtime)
    row = BACKENDS["triton"]._replace(open=wrong, installed_for_cuda=lambda: True)
    monkeypatch.setitem(BACKENDS, "triton", row)


def test_a_wrong_device_falls_back_aloud_only_under_auto(parser, broken_gpu):
    with pytest.warns(UserWarning) as warned:
        assert repr(Parser.load()) == repr(parser)
    assert "differs from the reference" in str(warned[0].message)
    assert f"running {pipeline_of(parser).runtime.placement}" in str(warned[1].message)
    for options in {"backend": "triton"}, {"device": "cuda"}:
        with pytest.raises(SrlfastError, match="differs from the reference"):
            Parser.load(**options)


@no_gpu
def test_whatever_is_missing_is_named(cli, monkeypatch):
    assert "nvidia-smi" in failure(cli("parse", "--text=Go", "--device=cuda"))
    monkeypatch.delenv("TRITON_INTERPRET")
    assert "need an NVIDIA GPU" in failure(cli("parse", "--text=Go", "--backend=triton"))
    monkeypatch.setattr(hardware, "cuda_devices", lambda: 1)
    assert "reports 1 GPUs" in failure(cli("info", "--device=cuda:1"))
    assert "CUDA build of torch" in failure(cli("info", "--device=cuda", "--backend=triton"))
    assert "onnxruntime-gpu" in failure(cli("info", "--device=cuda", "--backend=onnx"))
    monkeypatch.setattr("srlfast.errors.find_spec", lambda name: None)
    assert '".[gpu]"' in failure(cli("info", "--device=cuda", "--backend=triton"))


def test_info_detects_two_onnxruntimes(cli, monkeypatch):
    monkeypatch.setattr(hardware, "versions", lambda: {"onnxruntime": "1", "onnxruntime-gpu": "1"})
    assert hardware.SWAP_COMMAND in failure(cli("info"))


def test_threads_respect_a_container_quota(tmp_path):
    unlimited = hardware.usable_cores(tmp_path)
    for quota, cores in (
        ("50000 100000", 1),
        ("max 100000", unlimited),
        ("900000000 100000", unlimited),
    ):
        (tmp_path / "cpu.max").write_text(quota)
        assert hardware.usable_cores(tmp_path) == cores
