import os

import pytest
from servers import Server


@pytest.fixture(params=[1, 4], ids=["one_shard", "four_shards"])
def server(request, tmp_path):
    with Server(os.environ["EVENKEEL_BIN"], tmp_path, request.param) as started:
        yield started
