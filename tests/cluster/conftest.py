import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1] / "remote")]
import servers
from dask_processes import Cluster


@pytest.fixture(scope="session")
def oxigraph(require):
    require(servers.program("oxigraph"), "needs the Oxigraph server: pip install oxigraph")
    with servers.oxigraph() as serve:
        yield serve


@pytest.fixture(scope="session")
def cluster(require, tmp_path_factory):
    """Two workers, which the tests that kill one replace."""
    require(servers.program("dask"), "needs Dask: pip install 'semkb[cluster]'")
    with Cluster(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(2)
        yield started
