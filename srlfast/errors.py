"""Every error that a user can cause. Each message names the value, the place and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class SrlfastError(Exception):
    """Base of all the errors that srlfast raises on purpose."""


class InputError(SrlfastError, ValueError):
    """Text, tokens or a file that cannot be read."""


class InputTypeError(InputError, TypeError):
    """An argument of the wrong type."""


class OptionError(SrlfastError, ValueError):
    """An option or a recipe setting that is unknown, out of range or in conflict with another."""


class ModelError(SrlfastError):
    """A model folder that is missing, damaged or unfit for the request."""


class DeviceError(SrlfastError, RuntimeError):
    """A device or backend that is missing, or that disagrees with the reference."""


class MissingExtraError(SrlfastError, ImportError):
    """An optional dependency that is not installed."""


# The dependencies that have a `python_version` marker in pyproject.toml.
_WITHOUT_PYTHON_315_BUILD = "onnxruntime", "ray"


@contextmanager
def needs_extra(extra: str | None, purpose: str) -> Iterator[None]:
    """Convert a failed import to an error that names `extra`, or the base install for `None`."""
    try:
        yield
    except ModuleNotFoundError as error:
        requirement = f'".[{extra}]"' if extra else "."
        hint = f"run pip install {requirement} in a clone of srlfast"
        if str(error.name).partition(".")[0] in _WITHOUT_PYTHON_315_BUILD:
            hint = f"it has no build for Python 3.15, so use Python 3.14 and {hint}"
        raise MissingExtraError(
            f"{purpose} needs {error.name}, which is not installed; {hint}"
        ) from error


def require(extra: str, purpose: str, *modules: str) -> None:
    """Fail as `needs_extra` would, without paying for the imports yet."""
    with needs_extra(extra, purpose):
        for module in modules:
            if not find_spec(module):
                raise ModuleNotFoundError(name=module)
