"""Counts marks in large texts. `bytes.count` would take a sixth of the time of a load."""

_BLOCK = 2**18


def count(text: bytes, mark: bytes) -> int:
    """Count a mark of one or two bytes, overlaps included.

    >>> count(b"<<<a<<", b"<<")
    3
    """
    import numpy as np

    width = len(mark)
    kind = np.dtype(f"u{width}")
    wanted, starts = np.frombuffer(mark, kind)[0], range(min(width, len(text)))
    views = (np.frombuffer(text, kind, (len(text) - start) // width, start) for start in starts)
    blocks = (view[at : at + _BLOCK] for view in views for at in range(0, len(view), _BLOCK))
    return sum(int(np.count_nonzero(block == wanted)) for block in blocks)
