"""One task function over many items: in worker processes here, or on a Ray cluster."""

import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import psutil

from handspan.errors import HandspanError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Crashed:
    """In place of a result: the item took its worker down, also when it ran alone."""


def core_count() -> int:
    import loky

    return int(loky.cpu_count())  # unlike os.cpu_count, it knows a container's quota


def run_tasks(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    ordered: bool = True,
    gpu_share: float = 0,
) -> Iterator[tuple[Item, Result | Crashed]]:
    """Each item with its result. Items are drawn only a little ahead, so memory does not grow with their number.

    On a cluster that has GPUs, each task reserves `gpu_share` of one, and sees only that one.
    """
    pool = _RayPool(ray_address, jobs, gpu_share) if ray_address else _LocalPool(jobs or core_count())
    waiting = iter(items)
    running: deque[tuple[Item, Future[Result]]] = deque()
    with closing(pool):
        while True:
            # Results in order wait for the slowest, so more must be under way to keep every worker busy.
            while len(running) < pool.size * (8 if ordered else 1) and (item := next(waiting, None)) is not None:
                running.append((item, pool.submit(task, item)))
            if not running:
                return
            if not ordered:
                done = wait([future for _, future in running], return_when=FIRST_COMPLETED).done
                running.rotate(-next(i for i, (_, future) in enumerate(running) if future in done))
            if not pool.has_crashed(running[0][1]):
                item, future = running.popleft()
                yield item, future.result()
                continue
            # A dead worker fails all that was under way. Running each alone shows which one is to blame.
            while running:
                item, future = running.popleft()
                future = pool.submit(task, item) if pool.has_crashed(future) else future
                yield item, Crashed() if pool.has_crashed(future) else future.result()


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, and they would go on holding locks and cores."""

    def watch() -> None:
        # Not os.getppid(), which on Windows never changes, and may be a launcher that stands between.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _LocalPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._executor: Any = None

    def submit(self, task: Callable[[Item], Result], item: Item) -> Future[Result]:
        import loky

        try:
            if self._executor:
                return self._executor.submit(task, item)
        except BrokenExecutor:
            self.close()
        self._executor = loky.ProcessPoolExecutor(
            self.size, initializer=_end_with, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        return self._executor.submit(task, item)

    def has_crashed(self, future: Future[Any]) -> bool:
        return isinstance(future.exception(), BrokenExecutor)

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)


class _RayPool:
    def __init__(self, address: str, size: int | None, gpu_share: float) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            head = urlsplit(address if "://" in address else f"//{address}")
            if head.port:  # Ray itself would keep trying for minutes
                socket.create_connection((head.hostname, head.port), _CONNECT_SECONDS).close()
            if head.hostname in ("127.0.0.1", "::1", "localhost"):
                # Or Ray swaps it for the machine's address, where a cluster on loopback does not listen.
                os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            import ray

            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except ImportError as error:
            raise HandspanError('--ray needs the ray extra: pip install ".[ray]".') from error
        except (OSError, ValueError, RuntimeError) as error:
            raise HandspanError(f"No Ray cluster answers at {address}.") from error
        self._ray = ray
        cores, gpus = (ray.cluster_resources().get(name, 0) for name in ("CPU", "GPU"))
        gpu_share = gpu_share if gpus else 0
        self._call: Any = ray.remote(num_cpus=1, num_gpus=gpu_share)(lambda task, item: task(item))
        self.size = size or max(1, int(min(cores, gpus / gpu_share) if gpu_share else cores))

    def submit(self, task: Callable[[Item], Result], item: Item) -> Future[Result]:
        return self._call.remote(task, item).future()

    def has_crashed(self, future: Future[Any]) -> bool:
        # Ray has already retried on other workers by then.
        errors = self._ray.exceptions
        return isinstance(future.exception(), errors.WorkerCrashedError | errors.NodeDiedError)

    def close(self) -> None:
        self._ray.shutdown()
