"""A checksummed disk cache for compiled Numba functions.

Numba's own cache loads machine code without verifying it, so a corrupt file can segfault. It also
numbers its data files through an unlocked index, so two CPU types that compile concurrently can
be assigned the same file. This cache has no index: the file name is a hash of the cache key.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class ChecksummedFiles:
    """Replaces Numba's `IndexDataCacheFile`. Each file is a SHA-256 checksum and a pickle.

    The checksum covers `version`, the key and the pickle, so a file that is stale, corrupt,
    partially written or compiled for another CPU is a cache miss. So is any I/O error.
    """

    def __init__(self, path_prefix: Path, version: object) -> None:
        self._path_prefix, self._version = path_prefix, version

    def _get_path(self, key: object) -> Path:
        key_hash = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return Path(f"{self._path_prefix}.{key_hash}.nbc")

    def _compute_checksum(self, key: object, payload: bytes) -> bytes:
        return hashlib.sha256(repr((self._version, key)).encode() + payload).digest()

    def load(self, key: object) -> Any:
        with suppress(OSError):
            content = self._get_path(key).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._compute_checksum(key, payload):
                return pickle.loads(payload)
        return None

    def save(self, key: object, compile_result: Any) -> None:
        payload = serialize.dumps(compile_result)
        self._get_path(key).write_bytes(self._compute_checksum(key, payload) + payload)


class ChecksummedCache(caching.FunctionCache):
    """Numba's key is the signature, the target triple, the CPU name and features, and the bytecode.

    `source_checksum` invalidates the cache when a source file other than `function`'s changes.
    Raises `RuntimeError` if none of Numba's cache directories is writable.
    """

    def __init__(self, function: Callable[..., Any], source_checksum: int) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        source_stamp = self._impl.locator.get_source_stamp()
        version = numba.__version__, llvmlite.__version__, source_stamp, source_checksum
        path_prefix = Path(self.cache_path, self._impl.filename_base)
        self._cache_file: Any = ChecksummedFiles(path_prefix, version)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # for example a full disk; the compiled code is in memory
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
