"""Cutting a stream into chunks, and keeping one chunk ahead of the consumer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator


def chunked[T](items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Lists that each end with the item that fills `budget`: cuts depend on the items alone.

    If `items` fails, what was read before the failure is yielded first.
    """
    chunk: list[T] = []
    total = 0
    try:
        for item in items:
            chunk.append(item)
            total += size(item)
            if total >= budget:
                full, chunk, total = chunk, [], 0
                yield full
    except Exception:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def read_ahead[T](items: Iterable[T], ahead: int = 1) -> Iterator[T]:
    """Yield each item only once `ahead` more are made, so that workers never run dry.

    If making one fails, those before it are yielded first.
    """
    waiting: deque[T] = deque()
    try:
        for item in items:
            waiting.append(item)
            if len(waiting) > ahead:
                yield waiting.popleft()
    except Exception:
        yield from waiting
        raise
    yield from waiting
