import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))
import servers
from dask_processes import Cluster


@pytest.fixture(scope="session")
def cluster(require, tmp_path_factory):
    """Two workers, which the tests that kill one replace."""
    require(servers.program("dask"), "needs Dask: pip install 'semkb[cluster]'")
    with Cluster(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(2)
        yield started
