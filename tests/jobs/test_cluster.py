import json
import multiprocessing
import os
import signal
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor

import pyarrow.parquet as pq
import pytest

from srlfast import Document, SrlfastError, batches
from srlfast.batches import BatchParser, parse_dataset
from srlfast.jobs import cluster
from srlfast.jobs.cluster import private_ray
from srlfast.parser import pipeline_of
from support import SRLFAST, failure, structure

TEXTS = [f"Mia sold {n} vans to Tom. He paid." for n in range(300)]


def frames(rows):
    documents = map(Document.from_dict, rows)
    return sorted((d.text, list(map(structure, d.sentences))) for d in documents)


@pytest.fixture(scope="module")
def expected(parser):
    return frames(document.to_dict() for document in parser.parse(TEXTS))


def test_two_nodes_give_the_single_process_frames_though_a_worker_is_killed(expected, tmp_path):
    # After `ray.init`, a forked child of the same process hangs or crashes.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(parse_on_two_nodes, tmp_path).result() == expected
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2


def parse_on_two_nodes(tmp_path):
    with private_ray():
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 100 << 20}
        node["num_gpus"] = 1  # which Ray takes on trust
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
        ray.init(nodes.address)

    class Doomed(BatchParser):
        def __call__(self, batch):
            if TEXTS[150] in batch["text"].to_pylist() and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            assert pipeline_of(self._parser).runtime.workers == 1
            (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            # A fast actor must not do all the work before the other node's has started.
            deadline = time.monotonic() + 120
            while len(list(tmp_path.glob("node-*"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
            return super().__call__(batch)

    ray.cloudpickle.register_pickle_by_value(__import__(__name__))
    batches.BatchParser = Doomed
    try:
        assert (
            cluster._usable_gpus(ray, {"device": "auto", "backend": "onnx", "precision": "int8"})
            == 0
        )
        texts = ray.data.from_items([{"text": text} for text in TEXTS], override_num_blocks=15)
        return frames(parse_dataset(texts, actors=2, batch_size=20).take_all())
    finally:
        ray.shutdown()
        nodes.shutdown()


def test_the_command_goes_from_files_to_parquet(expected, tmp_path):
    lines = [json.dumps({"id": n, "text": text, "who": f"w{n}"}) for n, text in enumerate(TEXTS)]
    (tmp_path / "a.jsonl").write_text("\n".join([*lines[:100], "not JSON"]))
    (tmp_path / "b.jsonl").write_text("\n".join(lines[100:]))
    command = [*SRLFAST, "parse", "a.jsonl", "b.jsonl", "--ray", "-o", "out", "--device=cpu"]
    command.append("--keep=who")
    done = subprocess.run(
        [*command, "--on-error=skip"], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert "300 documents" in done.stderr
    assert frames(pq.read_table(tmp_path / "out").to_pylist()) == expected
    assert all(row["who"] == f"w{row['id']}" for row in pq.read_table(tmp_path / "out").to_pylist())
    assert json.loads((tmp_path / "out/_rejects/0.jsonl").read_text())["line"] == 101
    done = subprocess.run(
        [*command, "--overwrite"], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    ours = "".join(line for line in done.stderr.splitlines(True) if "RAY_BACKEND_LOG" not in line)
    assert "a.jsonl:101: not valid JSON" in failure((done.returncode, "", ours))
    assert pq.read_table(tmp_path / "out").num_rows == 300


def test_ray_takes_only_the_gpus_that_were_named(monkeypatch):
    monkeypatch.setattr("srlfast.support.hardware.cuda_devices", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    cluster._limit_to(["cuda"], "local")
    with pytest.warns(UserWarning, match="not only cuda:1"):
        cluster._limit_to(["cuda:1"], "auto")
    with pytest.raises(SrlfastError, match="reports 3 GPUs"):
        cluster._limit_to(["cuda:3"], "local")
    cluster._limit_to(["cuda:2", "cuda:1"], "local")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "6,5"


def test_ray_needs_an_output_folder(cli, tmp_path):
    (tmp_path / "a").write_text("Go.")
    assert "-o DIR" in failure(cli("parse", tmp_path / "a", "--ray"))
    (mine := tmp_path / "mine").mkdir()
    assert "exists" in failure(cli("parse", tmp_path / "a", "-o", mine, "--overwrite", "--ray"))


@pytest.mark.parametrize("form", [None, "arrow"])
def test_datasets_map(expected, form):
    from datasets import Dataset

    table = Dataset.from_dict({"text": TEXTS}).with_format(form)
    assert frames(table.map(BatchParser(device="cpu"), batched=True).to_list()) == expected


def test_datasets_map_when_the_first_batch_has_no_frames():
    from datasets import Dataset

    table, parse = Dataset.from_dict({"text": ["!!!", "Mia left."]}), BatchParser(device="cpu")
    assert table.map(parse, batched=True, batch_size=1)[1]["sentences"][0]["frames"]
    with pytest.raises(SrlfastError, match="batched=True"):
        table.map(parse)
