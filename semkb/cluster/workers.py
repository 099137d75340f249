"""Runs a function on many items, here or on a Dask cluster. Scheduling and recovery are Dask's."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any

from semkb import progress
from semkb.errors import ClusterError, InputError

_PATIENCE_SECONDS = 60
_TASKS_PER_WORKER = 3
# Neither an endpoint's remembered facts nor the capture of warnings may be shared between threads.
_one_at_a_time = threading.Lock()


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """Yield a client for an address or a Dask cluster, once it has workers. A client or None is passed through."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with `pip install 'semkb[cluster]'`.") from None
    if isinstance(scheduler, Client):
        _check_workers(scheduler)
        yield scheduler
        return
    address = getattr(scheduler, "scheduler_address", scheduler)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"{address!r} is no scheduler. Give an address such as tcp://host:8786, or a Dask client.")
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, or check the address."
        ) from None
    with client:
        _check_workers(client)
        yield client


def _check_workers(client: Any) -> None:
    progress.report("Waiting for workers")
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise ClusterError(f"{address} has no workers. Start some with `dask worker {address}`.") from None
    try:
        ours = version("semkb")
    except PackageNotFoundError:
        return
    for worker, theirs in client.run(version, "semkb", on_error="return").items():
        # A worker that has just died is Dask's to deal with.
        if theirs != ours and not isinstance(theirs, OSError):
            found = f"semkb {theirs}" if isinstance(theirs, str) else "no semkb"
            raise ClusterError(f"The worker {worker} has {found}. Install semkb {ours} on the scheduler and workers.")


def spread[T](work: Callable[[Any], T], items: Iterable[Any], scheduler: Any) -> Iterator[T]:
    """Run `map(work, items)` on the scheduler's workers. `work` is sent once, and the items a few at a time."""
    with connected(scheduler) as client:
        if client is None:
            yield from map(work, items)
            return
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm import CommClosedError

        from semkb.cluster.parcel import Parcel, pack

        # Unlike scattered data, a task's result is made again if its worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            parcel = client.submit(Parcel, pack(work, _n_workers(client)), pure=False)
        items, running = iter(items), deque[Any]()
        try:
            while True:
                room = max(_TASKS_PER_WORKER * _n_workers(client) - len(running), 0)
                running += (client.submit(_run, parcel, Parcel(pack(i)), pure=False) for i in islice(items, room))
                if not running:
                    return
                yield running.popleft().result()
        except KilledWorker:
            raise ClusterError(
                "Several workers died on the same task, most likely for want of memory. "
                "Give them more, or lower `shard_size` (--shard-size)."
            ) from None
        except (FutureCancelledError, CommClosedError) as error:
            cause = " ".join(str(error).split())
            raise ClusterError(f"The scheduler gave up the work ({cause}). See its log.") from None
        finally:
            for future in (parcel, *running):
                future.release()


def _n_workers(client: Any) -> int:
    """Count the workers, as at least one, so that work waits for a new worker when all have died."""
    try:
        return max(len(client.nthreads()), 1)
    except OSError as error:
        raise ClusterError(f"The scheduler no longer answers ({error}). See its log, and start again.") from None


def _run(work: Any, item: Any) -> Any:
    with _one_at_a_time:
        return work.content(item.content)
