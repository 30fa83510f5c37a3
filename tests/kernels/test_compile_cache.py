"""The Numba disk cache: anything but an intact file for this CPU is compiled again."""

import os
import random
import subprocess
import sys

import numba
import pytest

from srlfast.kernels.cpu import jit, targets
from srlfast.kernels.cpu.cache import ChecksummedFiles
from support import ROOT

# Prints the result and the number of cache hits.
SCRIPT = """
import numpy as np
from srlfast.kernels.cpu.jit import compiled

@compiled
def add_one(values):
    return values[0] + 1

print(add_one(np.array([41])), add_one.stats.cache_hits.total())
"""


def flip_bit(content, bit_index):
    corrupt = bytearray(content)
    corrupt[bit_index // 8] ^= 1 << bit_index % 8
    return bytes(corrupt)


def add_one(value):
    return value + 1


def count_cache_hits():
    """Call `add_one` through a new dispatcher, as a new process would."""
    dispatcher = jit.compiled(add_one)
    assert dispatcher(41) == 42
    return dispatcher.stats.cache_hits.total()


@pytest.fixture
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    return path


@pytest.mark.parametrize("seed", range(8))
def test_a_corrupt_file_is_rebuilt(cache_file, seed):
    rng, content = random.Random(seed), cache_file.read_bytes()
    truncated = content[: rng.randrange(len(content))]
    for corrupt in b"", truncated, flip_bit(content, rng.randrange(8 * len(content))):
        cache_file.write_bytes(corrupt)
        assert [count_cache_hits(), count_cache_hits()] == [0, 1]


def test_every_bit_flip_and_truncation_is_a_cache_miss(tmp_path):
    files = ChecksummedFiles(tmp_path / "function", "version")
    files.save("key", b"machine code")
    assert files.load("key") == b"machine code"
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    flipped = [flip_bit(content, index) for index in range(8 * len(content))]
    for corrupt in *flipped, *(content[:size] for size in range(len(content))):
        path.write_bytes(corrupt)
        assert files.load("key") is None


def test_a_change_in_another_kernel_file_invalidates_the_cache(cache_file, monkeypatch):
    monkeypatch.setattr(jit, "_sources", lambda: 0)
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


def test_a_file_that_cannot_be_read_or_written_only_disables_caching(cache_file):
    cache_file.unlink()
    cache_file.mkdir()  # fails for root too, unlike a permission bit
    assert [count_cache_hits(), count_cache_hits()] == [0, 0]


@pytest.mark.skipif(not targets.best_target(), reason="needs an x86 CPU with AVX2")
def test_two_cpu_types_share_a_cache_without_loading_each_others_code(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def run_concurrently():
        processes = [
            subprocess.Popen(
                [sys.executable, script_path],
                env=environment | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features},
                stdout=subprocess.PIPE,
                text=True,
            )
            for name, features in (("haswell", "+avx2,+fma"), ("x86-64", "+sse2"))
        ]
        return [process.communicate()[0].strip() for process in processes]

    assert run_concurrently() == ["42 0", "42 0"]
    assert run_concurrently() == ["42 1", "42 1"]
    first_path, second_path = tmp_path.rglob("*.nbc")
    first_content = first_path.read_bytes()
    first_path.write_bytes(second_path.read_bytes())
    second_path.write_bytes(first_content)
    assert run_concurrently() == ["42 0", "42 0"]
