"""Backend selection and error messages without onnxruntime and Ray, as on Python 3.15."""

import json
import sys

import pytest

from srlfast import runtime
from srlfast.kernels.cpu import targets
from support import failure

needs_avx2 = pytest.mark.skipif(not targets.best_target(), reason="needs an x86 CPU with AVX2")


@pytest.fixture(autouse=True)
def hide_onnxruntime(parser, monkeypatch):
    """`parser` imports the kernels before a test replaces the CPU features."""
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "srlfast.runtime.onnx", raising=False)
    monkeypatch.delattr(runtime, "onnx", raising=False)


@needs_avx2
def test_auto_selects_numba_on_avx512_without_vnni(ok, monkeypatch):
    monkeypatch.setattr(targets, "features", lambda: {"avx2", "fma", "avx512f", "avx512bw"})
    assert json.loads(ok("info", "--json", "--device=cpu")[0])["backend"] == "numba"


def test_auto_selects_torch_on_arm_or_else_names_the_python_version(cli, ok, monkeypatch):
    monkeypatch.setattr(targets, "features", lambda: {"neon"})
    report = json.loads(ok("info", "--json", "--device=cpu")[0])
    assert report["backend"] == "torch"
    assert "onnxruntime is not installed" in report["why"]
    assert "use Python 3.14" in failure(cli("info", "--device=cpu", "--precision=int8"))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "use Python 3.14" in failure(cli("info", "--device=cpu"))


@pytest.mark.parametrize(
    "command", ["info --backend=onnx --device=cpu", "export --out=model", "parse a --ray -o out"]
)
def test_the_error_names_the_python_version(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("Mia left.")
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "ray.data", raising=False)
    assert "use Python 3.14" in failure(cli(*command.split()))


@needs_avx2
def test_bench_reports_the_baselines_that_need_onnxruntime(ok):
    options = "--sentences=50", "--repeats=1", "--model=tiny-en", "--device=cpu", "--json"
    report = json.loads(ok("bench", *options, "--peer=onnx", "--peer=limit")[0])
    for name in "onnx", "limit":
        assert "use Python 3.14" in report["compare"][name]["missing"]
