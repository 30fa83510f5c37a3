"""Launch configurations by length bucket. The table is static, so nothing is timed at run time."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Config:
    """How a kernel is compiled and launched."""

    tile: int  # positions along each side of a tile
    depth: int  # columns of the rank in one product
    warps: int
    stages: int = 2
    resident: bool = False  # every step in one launch, which needs the length to fit the tile


@dataclass(frozen=True)
class Buckets:
    """A kernel's configurations in order of preference. The last of each takes any length."""

    half: tuple[Config, ...]
    single: tuple[Config, ...]  # an fp32 product is three TF32 products, with their registers

    def of(self, dtype: torch.dtype) -> tuple[Config, ...]:
        return self.single if dtype == torch.float32 else self.half


# Running sums are fp32 whatever they read. With one warp, a sum down a tile needs no barrier.
_SPAN = Config(32, 16, 1, resident=True), Config(64, 16, 1, resident=True), Config(32, 32, 1)
_SPAN_GRADIENT = (Config(32, 16, 1),)

# Resident tiles of 128 are 1.5 to 1.8 times as fast at that length on an H100, but they spill.
TABLE = {
    "low_rank": Buckets(
        half=(
            Config(32, 32, 4, resident=True),
            Config(64, 16, 4, resident=True),
            Config(32, 32, 4),
        ),
        single=(Config(16, 16, 2, resident=True), Config(32, 16, 4)),
    ),
    "triaffine": Buckets(half=(Config(64, 32, 4),), single=(Config(32, 32, 4),)),
    "triaffine_gradient": Buckets(half=(Config(64, 32, 4),), single=(Config(32, 32, 4),)),
    "span": Buckets(half=_SPAN, single=_SPAN),
    "span_gradient": Buckets(half=_SPAN_GRADIENT, single=_SPAN_GRADIENT),
}


def default(kernel: str, dtype: torch.dtype, length: int) -> Config:
    """The first configuration whose tile holds `length` positions, or else the general one."""
    configs = TABLE[kernel].of(dtype)
    return next((config for config in configs if length <= config.tile), configs[-1])


def general(kernel: str, dtype: torch.dtype) -> Config:
    """The configuration that takes any length."""
    return TABLE[kernel].of(dtype)[-1]


def alternatives(kernel: str, dtype: torch.dtype, length: int) -> list[Config]:
    """Every configuration that can run `length` positions."""
    configs = TABLE[kernel].of(dtype)
    return [config for config in configs if length <= config.tile or not config.resident]


def telling_lengths(kernel: str, dtype: torch.dtype) -> list[int]:
    """Lengths that between them choose every configuration, fill its tile, and cross the last."""
    full = sorted({config.tile for config in TABLE[kernel].of(dtype)})
    return [*full, full[-1] + 1]
