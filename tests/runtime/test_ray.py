"""A cluster of two nodes on 127.0.0.1."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import zhsim
from helpers import run, scores, write_csv
from samples import random_pairs

LOCAL_ONLY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "disabled"}


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LOCAL_ONLY.items():
            patch.setenv(name, value)
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, num_gpus=0)
        yield cluster.address
        ray.shutdown()
        cluster.shutdown()


def busy_workers():
    found = []
    for process in psutil.Process(os.getpid()).children(recursive=True):
        try:
            found += [process] * ("_run_task" in " ".join(process.cmdline()))
        except psutil.Error:
            continue
    return found


def test_two_nodes_give_the_rows_of_one_process_when_a_worker_is_killed(address, make_checkpoint, tmp_path):
    model, pairs = make_checkpoint("eramm"), random_pairs(3000)
    source, output = write_csv(tmp_path / "pairs.csv", pairs), tmp_path / "scored.csv"
    with ThreadPoolExecutor() as pool:
        done = pool.submit(
            run, sys.executable, "-m", "zhsim", "score", source, "--model", model, "--output", output, "--ray", address
        )
        while len(workers := busy_workers()) < 2:
            assert not done.done(), done.result().stderr
            time.sleep(0.05)
        assert len({worker.ppid() for worker in workers}) == 2
        workers[0].kill()
    assert done.result().stdout == ""
    table = pd.read_csv(output)
    assert list(zip(table["text"], table["text_pair"], strict=True)) == pairs
    assert list(table["score"]) == pytest.approx(scores(zhsim.load(model)(pairs)), abs=1e-5)


def test_index_and_dedup_encode_on_the_cluster(address, make_checkpoint, tmp_path):
    models = zhsim.load(make_checkpoint("hierbert")), zhsim.load(make_checkpoint("eramm"))
    texts = [text for text, _ in random_pairs(1200)]
    here, there = (
        zhsim.index(texts, tmp_path / str(bool(ray)), *models, ray=ray).search("怎么退货", threshold=0)
        for ray in (None, address)
    )
    assert [hit["row"] for hit in there] == [hit["row"] for hit in here]
    assert scores(there) == pytest.approx(scores(here), abs=1e-4)
    here, there = (zhsim.dedup(texts[:99], None, models[0], threshold=0.9, ray=ray) for ray in (None, address))
    assert [member[:2] for member in there] == [member[:2] for member in here]
