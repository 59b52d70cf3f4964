import json
import shutil

import pytest
import torch
from huggingface_hub import ModelCard

import zhsim
from helpers import contents, record_backbone_batches, run_python, scores, write_csv, zhsim_command
from samples import BAKING, FOOTBALL, PAIRS, learnable_pairs, random_pairs
from stand_in_hub import stand_in_hub
from zhsim.convert import onnx_graphs

MANY = [*PAIRS, (FOOTBALL, BAKING), ("好", "😀"), *random_pairs(60)]
CASES = {
    "eramm-fp32": ("eramm", "xlm-roberta", {"share_gate": False}),
    "eramm-int8": ("eramm", "bert", {"lstm_size": 8}),
    "hierbert-int8": ("hierbert", "xlm-roberta", {}),
}


@pytest.fixture(scope="module", params=CASES)
def exported(request, make_checkpoint, tmp_path_factory):
    """The source, the export, and the most that their scores may differ."""
    architecture, backbone, settings = CASES[request.param]
    source, folder = make_checkpoint(architecture, backbone, **settings), tmp_path_factory.mktemp("export")
    pairs, is_int8 = write_csv(folder / "pairs.csv", PAIRS), request.param.endswith("int8")
    done = zhsim_command("export", source, folder / "model", "--check", pairs, "--json", *["--int8"] * is_int8)
    assert json.loads(done.stdout)["pairs"] == 21 + len(PAIRS)
    return source, folder / "model", 0.05 if is_int8 else 1e-5


def test_an_export_scores_as_its_source_and_keeps_the_promises(exported):
    source, folder, tolerance = exported
    pipe = zhsim.load(folder, cache_bytes=0)
    together = scores(pipe(MANY))
    assert together == pytest.approx(scores(zhsim.load(source)(MANY)), abs=tolerance)
    assert [pipe(pair)["score"] for pair in MANY] == pytest.approx(together, abs=1e-3)
    if getattr(pipe.model.config, "is_symmetric", True):
        assert scores(pipe([pair[::-1] for pair in MANY])) == pytest.approx(together, abs=1e-5)
    assert pipe(FOOTBALL, BAKING + FOOTBALL, explain=True)["coverage"] > 0
    with pytest.raises(ValueError, match="Row 0, text_pair"):
        pipe("退货", " ")


def test_threads_that_share_a_batch_give_the_scores_of_one(exported):
    pairs, threads, results = random_pairs(400), torch.get_num_threads(), []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            results.append(scores(zhsim.load(exported[1])(pairs)))
    finally:
        torch.set_num_threads(threads)
    assert results[1] == pytest.approx(results[0], abs=1e-3)


def test_an_export_reuses_encodings(exported):
    pipe = zhsim.load(exported[1])
    batches = record_backbone_batches(pipe.model)
    pipe([("退货", "退款"), ("退货", "发票")])
    pipe("发票", "退款")
    assert sum(map(len, batches)) == 3


def test_an_export_names_no_local_path_and_has_no_second_copy_of_the_backbone(exported, tmp_path_factory):
    files = contents(exported[1])
    assert {"encoder.onnx", "head.onnx"} <= files.keys() and "model.safetensors" not in files
    for path in (tmp_path_factory.getbasetemp(), torch.__path__[0], onnx_graphs.__file__):
        assert not [name for name, content in files.items() if str(path).encode() in content]


def test_the_commands_take_an_export(exported, tmp_path):
    folder, pairs = shutil.copytree(exported[1], tmp_path / "model"), write_csv(tmp_path / "p.csv", learnable_pairs(40))
    lines = zhsim_command("score", pairs, "--model", folder).stdout.splitlines()
    assert scores(map(json.loads, lines)) == scores(zhsim.load(folder)([row[:2] for row in learnable_pairs(40)]))
    threshold = zhsim.calibrate(pairs, folder, output=tmp_path / "copy")["threshold"]
    assert zhsim.calibrate(pairs, folder)["threshold"] == threshold
    assert zhsim.evaluate(pairs, folder) == zhsim.evaluate(pairs, tmp_path / "copy")
    assert zhsim.load(tmp_path / "copy").model.config.threshold == threshold
    for command in (["export", folder], ["train", folder, "--train", pairs, "--output"]):
        assert "needs the checkpoint" in zhsim_command(*command, tmp_path / "new").stderr


def test_an_index_takes_an_export_and_tells_it_from_its_source(exported, make_checkpoint, tmp_path):
    source, folder, _ = exported
    pipe = zhsim.load(folder)
    role, models = (
        ("model", [folder]) if pipe.model.by_sentence else ("reranker", [make_checkpoint("hierbert"), folder])
    )
    bank = [text for _, text in MANY[:15]]
    zhsim.index(bank, tmp_path, *models)
    original = zhsim.index(bank, tmp_path / "original", *models[:-1], source)
    found, expected = (
        {hit["row"]: hit["score"] for hit in index.search("怎么退货", 15, threshold=0)}
        for index in (zhsim.Index(tmp_path), original)
    )
    assert found == pytest.approx(expected, abs=0.05) and max(found.values()) > 0.1
    with pytest.raises(ValueError, match="another model"):
        zhsim.Index(tmp_path, **{role: source})


@pytest.mark.parametrize("exported", ["hierbert-int8"], indirect=True)
def test_an_export_is_pushed_and_its_cards_snippet_runs(exported, tmp_path):
    snippet = ModelCard.load(exported[1] / "README.md").text.split("```")[1].removeprefix("python")
    code = "import sys, zhsim; zhsim.push(sys.argv[1], 'user/fast', endpoint=sys.argv[2])"
    code += snippet.replace('"."', '"user/fast"')
    with stand_in_hub() as hub:
        done = run_python(code, exported[1], hub.url, HF_HOME=tmp_path, **hub.environment)
    assert done.stdout.strip() == str(zhsim.load(exported[1])(PAIRS[0]))


@pytest.mark.parametrize("exported", ["eramm-int8"], indirect=True)
def test_onnx_runtime_starts_with_its_telemetry_off(exported, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = """
import os, sys, zhsim
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
zhsim.load(sys.argv[1])
"""
    assert run_python(code, exported[1]).stdout.split() == ["1"]


@pytest.mark.parametrize("exported", ["eramm-int8"], indirect=True)
def test_a_damaged_or_newer_export_is_refused(exported, tmp_path):
    folder = shutil.copytree(exported[1], tmp_path / "model")
    with pytest.raises(ValueError, match="runs on the CPU"):
        zhsim.load(folder, device="cuda")
    (folder / "head.onnx").write_bytes((folder / "head.onnx").read_bytes()[:500])
    with pytest.raises(OSError, match=r"head\.onnx is damaged"):
        zhsim.load(folder)
    config = json.loads((folder / "config.json").read_text())
    config["export"]["format_version"] += 1
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="Upgrade zhsim"):
        zhsim.load(folder)


def test_an_export_that_disagrees_is_not_kept(make_checkpoint, tmp_path, monkeypatch):
    write_graphs = onnx_graphs.write_graphs

    def with_a_fault(model, *arguments):
        model.get_input_embeddings().weight.data.neg_()
        write_graphs(model, *arguments)

    monkeypatch.setattr(onnx_graphs, "write_graphs", with_a_fault)
    with pytest.raises(ValueError, match="disagrees"):
        zhsim.export(make_checkpoint("hierbert"), tmp_path / "out")
    with pytest.raises(ValueError, match="never been trained"):
        zhsim.export(make_checkpoint("eramm", scoring=False), tmp_path / "out")
    assert list(tmp_path.iterdir()) == []
