"""Starts a real Dask scheduler and workers on loopback, each in a folder of its own."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from servers import free_port

REPOSITORY = Path(__file__).resolve().parents[2]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, []

    def __enter__(self):
        from distributed import Client

        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        with ExitStack() as unless_started:
            unless_started.callback(self.close)
            self._start("scheduler", "--port", str(port))
            self.client = self.enter_context(Client(self.address, set_as_default=False, timeout=120))
            unless_started.pop_all()
        return self

    def add_workers(self, number):
        options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", ".")
        self.workers = [each for each in self.workers if each.poll() is None]
        self.workers += [self._start("worker", self.address, *options) for _ in range(number)]
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def kill_worker(self):
        self.workers[0].kill()
        self.workers[0].wait()

    def _start(self, *arguments):
        # Without a dashboard, Dask still serves its health checks over HTTP.
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        own = mkdtemp(dir=self.folder)
        settings = {"PYTHONPATH": str(REPOSITORY), "HOME": own, "TMPDIR": own, "SEMKB_AUTH": ""}
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *local],
            cwd=own,
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
