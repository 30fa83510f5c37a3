"""What would go wrong only on a GPU, with stand-ins for the parts that need one."""

import contextlib
import ctypes
import shutil
import subprocess
import threading
from dataclasses import replace
from unittest import mock

import pytest
import torch

from srlfast import SrlfastError, store
from srlfast.core.settings import GraphSettings
from srlfast.kernels.problems import PROBLEMS
from srlfast.kernels.self_check import check_kernels
from srlfast.kernels.triton import tuning
from srlfast.models.encoder import BiLSTM
from srlfast.models.transformer import TransformerWords
from srlfast.runtime import Placement, backends, fused, onnx, replay
from srlfast.runtime.eager import inference
from srlfast.support import hardware

GRAPHS = {
    "low_rank": GraphSettings(rank=4),
    "triaffine": GraphSettings(rank=4, second_order="full"),
    "span": GraphSettings(rank=4, family="spans"),
}


def stand_in(monkeypatch, kernel, dtype, wrong, spoil):
    """The reference in place of the kernel, spoilt where the configuration `wrong` would run."""
    right = PROBLEMS[kernel].reference

    def operator(*inputs):
        logits = right(*inputs)
        return spoil(logits) if tuning.default(kernel, dtype, logits.shape[2]) == wrong else logits

    monkeypatch.setitem(PROBLEMS, kernel, replace(PROBLEMS[kernel], fused=operator))


@pytest.mark.parametrize("kernel", GRAPHS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_one_miscompiled_configuration_is_found(kernel, dtype, monkeypatch):
    for config in tuning.TABLE[kernel].of(dtype):
        stand_in(monkeypatch, kernel, dtype, config, lambda logits: logits.roll(1, 2))
        with pytest.raises(SrlfastError, match=f"the {kernel} kernel differs.*backend='torch'"):
            check_kernels(GRAPHS[kernel], dtype, "cpu")


def test_a_wrong_gradient_is_found(monkeypatch):
    general = tuning.general("span", torch.float32)
    stand_in(
        monkeypatch, "span", torch.float32, general, lambda logits: 2 * logits - logits.detach()
    )
    check_kernels(GRAPHS["span"], torch.float32, "cpu")
    with pytest.raises(SrlfastError, match=r"train\.kernels=torch"):
        check_kernels(GRAPHS["span"], torch.float32, "cpu", gradients=True)


def test_loading_on_a_gpu_checks_the_kernels(monkeypatch):
    check = mock.Mock(side_effect=SrlfastError("miscompiled"))
    monkeypatch.setattr("srlfast.kernels.self_check.check_kernels", check)
    monkeypatch.setattr(backends, "check_triton_runs", mock.Mock())
    monkeypatch.setattr(backends, "_network", mock.Mock())
    folder, placement = store.read_model(), Placement("triton", "cuda:1", "fp16")
    with pytest.raises(SrlfastError, match="miscompiled"):
        backends.BACKENDS["triton"].open(folder, placement, None, None)
    check.assert_called_once_with(folder.spec.settings.graph, torch.float16, "cuda:1")


def test_the_real_kernels_pass_their_check():
    if not torch.cuda.is_available():
        return check_kernels(GRAPHS["low_rank"], torch.float16, "cpu")
    for kernel, graph in GRAPHS.items():
        for dtype in torch.float32, torch.float16, torch.bfloat16:
            check_kernels(replace(graph, rank=PROBLEMS[kernel].rank), dtype, "cuda", gradients=True)


def test_cudnn_attention_is_off_until_the_last_run_ends():
    first, second, is_on = inference(), inference(), torch.backends.cuda.cudnn_sdp_enabled
    assert is_on()
    with torch.inference_mode(False):  # undoes the modes, which this order would leave on
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert not is_on()
        second.__exit__(None, None, None)
    assert is_on()


def test_two_runtimes_never_capture_at_once_and_leave_the_current_device(monkeypatch):
    cuda, both, overlapped = mock.MagicMock(), threading.Barrier(2), []
    monkeypatch.setattr(replay.torch, "cuda", cuda)

    def capture():
        with contextlib.suppress(threading.BrokenBarrierError):
            overlapped.append(both.wait(0.3))

    cuda.graph.return_value.__enter__.side_effect = capture
    runtimes = [replay.Cuda(torch.device("cuda", index)) for index in (0, 1)]
    threads = [threading.Thread(target=one.record, args=[dict]) for one in runtimes]
    for step in "start", "join":
        for thread in threads:
            getattr(thread, step)()
    assert (cuda.graph.call_count, overlapped) == (2, [])
    with runtimes[1].selected():
        cuda.device.assert_called_once_with(torch.device("cuda", 1))
    assert cuda.device.return_value.__exit__.called
    assert not cuda.set_device.called


def test_only_encoders_with_sdpa_and_no_lstm_are_recorded():
    spec = store.read_model(None).spec
    small = spec.transformer.config | {"num_hidden_layers": 1, "vocab_size": 9}
    words = TransformerWords(replace(spec, transformer=replace(spec.transformer, config=small)))
    assert fused._recordable(words)
    assert not fused._recordable(torch.nn.Sequential(words, BiLSTM(2, 2)))
    words.model.set_attn_implementation("eager")
    assert not fused._recordable(words)


def test_an_lstm_is_kept_out_of_cuda_autocast():
    lstm, seen = BiLSTM(2, 2), []
    lstm.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        states, _ = lstm.run(torch.ones(1, 3, 2, dtype=torch.bfloat16), torch.tensor([3]))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert (seen, states.dtype) == ([False], torch.float32)


@pytest.mark.skipif(not shutil.which("cc"), reason="builds a stand-in for the driver")
def test_counting_devices_leaves_the_driver_uninitialised(tmp_path, monkeypatch):
    source = "int ready; int cuInit(int flags) { ready = 1; return 0; }"
    source += "int cuDeviceGetCount(int *count) { *count = 3; return !ready; }"
    driver = str(tmp_path / "driver.so")
    command = "cc", "-shared", "-fPIC", "-xc", "-", "-o", driver
    subprocess.run(command, input=source, text=True, check=True)
    monkeypatch.setattr(hardware, "_DRIVER", driver)
    assert hardware.cuda_devices() == 3
    assert ctypes.c_int.in_dll(ctypes.CDLL(driver), "ready").value == 0


def test_loading_cuda_libraries_prints_nothing_among_the_frames(monkeypatch, capsys):
    monkeypatch.setattr(onnx.onnxruntime, "preload_dlls", lambda: print("Failed to load"))
    monkeypatch.setattr(onnx, "_session", mock.Mock(side_effect=SrlfastError))
    with pytest.raises(SrlfastError):
        onnx.BoundRuntime(store.BUILT_IN, "fp16", "cuda:0", {})
    assert capsys.readouterr() == ("", "Failed to load\n")
