"""The instruction sets that the fused CPU path has code for, and which one Numba compiles for."""

from typing import NamedTuple

from numba.core import codegen, config


class Target(NamedTuple):
    """An int8 tile of `rows` by `vectors` accumulators must fit the registers with its operands."""

    name: str
    needs: tuple[str, ...]  # LLVM's names of the features
    lanes: int  # 32-bit values in a vector
    rows: int
    vectors: int
    has_dot: bool  # whether one instruction, vpdpbusd, does four products and adds them


# The best first.
TARGETS = (
    Target("AVX-512 VNNI", ("avx512f", "avx512bw", "avx512vnni"), 16, 6, 4, has_dot=True),
    Target("AVX-VNNI", ("avx2", "fma", "avxvnni"), 8, 6, 2, has_dot=True),
    Target("AVX2", ("avx2", "fma"), 8, 4, 2, has_dot=False),
)


def features() -> set[str]:
    """This CPU's, unless NUMBA_CPU_FEATURES names others."""
    named = getattr(config, "CPU_FEATURES", None)
    listed: str = codegen.get_host_cpu_features() if named is None else named
    return {feature[1:] for feature in listed.split(",") if feature.startswith("+")}


def best_target() -> Target | None:
    present = features()
    return next((target for target in TARGETS if present.issuperset(target.needs)), None)
