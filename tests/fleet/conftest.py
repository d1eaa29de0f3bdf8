import os
import uuid

import pytest

from rebut.fleet.cluster import Cluster
from support.fleet import dev_server


@pytest.fixture(autouse=True)
def no_real_cluster(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "temporal.toml"))
    (tmp_path / "temporal.toml").touch()


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    # So short a history makes the workflows continue as new within a test.
    short = ["--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=60"]
    with dev_server(tmp_path_factory.mktemp("temporal"), "--namespace", "other", *short) as found:
        yield found


@pytest.fixture
def cluster(address):
    return Cluster(address, queue=uuid.uuid4().hex)
