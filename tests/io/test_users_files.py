"""A command deletes or overwrites only what zhsim wrote for that output."""

import json
import shutil

import pytest

import zhsim
from helpers import write_csv, zhsim_command
from samples import PAIRS, TEXTS, learnable_pairs


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def assert_refused(folder, message, *command):
    before, done = tree(folder), zhsim_command(*command)
    assert done.exit_code == 1 and message in done.stderr, done.stderr
    assert tree(folder) == before


@pytest.fixture
def project(make_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(make_checkpoint("hierbert"), "model")
    write_csv(tmp_path / "texts.csv", [("问题",), *zip(TEXTS)])
    write_csv(tmp_path / "pairs.csv", learnable_pairs(40))
    return tmp_path


@pytest.mark.parametrize(
    "name",
    ["shard-00000.arrow", "shard-0123456789ab.usearch", "index.json", "update.lock", "update.log", "_staging-a/b"],
)
def test_a_folder_with_a_users_file_does_not_become_an_index(project, name):
    put(project / "out" / name, '{"format_version": 1}')
    assert_refused(project, "Error", "index", "texts.csv", "--output", "out", "--model", "model", "--replace")


def test_updates_leave_the_files_that_a_user_keeps_in_an_index(project):
    index = zhsim.index("texts.csv", "out", "model")
    files = [project / "out" / name for name in ("shard-00000.arrow", "shard-0123456789ab.usearch", "_staging-a/b")]
    list(map(put, files))
    index.add(TEXTS)
    zhsim.index(TEXTS[:2], "out", replace=True)
    assert [file.read_text() for file in files] == ["mine"] * 3
    assert len(list(project.glob("out/*.arrow"))) == 2


@pytest.mark.parametrize("name", ["_run/notes.txt", "_run/settings.json", "_run/checkpoint-1/a", "config.json"])
@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_a_folder_with_a_users_file_is_not_trained_into(project, name, resume):
    put(project / "out" / name, '{"data": 1}')
    assert_refused(project, "already exists", "train", "model", "--train", "pairs.csv", "--output", "out", *resume)


def test_only_the_same_run_counts_as_finished(project):
    command = ["train", "model", "--train", "pairs.csv", "--max-steps", 1, "--resume", "--output"]
    assert_refused(project, "or a run to resume", *command, "model")
    assert zhsim_command(*command, "out").exit_code == 0
    assert "nothing to resume" in zhsim_command(*command, "out").stderr
    write_csv(project / "pairs.csv", learnable_pairs(50))
    assert_refused(project, "other data or settings", *command, "out")


@pytest.mark.parametrize(
    "command",
    [
        "match index texts.csv --output index/index.json",
        "match index texts.csv --output model/tokenizer.json",
        "match index texts.csv --output link.json",
        "score pairs.csv --model model --output model/config.json",
        "dedup texts.csv --model model --against other.csv --output other.csv",
        "dedup texts.csv --model model --against documents --output documents/old.csv",
        "evaluate pairs.csv --model model --html model/model.safetensors",
        "compare 退货 退款 --model model --html model/README.md",
        "compare --files texts.csv other.csv --model model --html other.csv",
    ],
)
def test_no_output_replaces_any_input(project, command):
    zhsim.index("texts.csv", "index", "model")
    shutil.copy("texts.csv", "other.csv")
    put(project / "documents/old.csv")
    (project / "link.json").symlink_to("index/index.json")
    assert_refused(project, "Choose another name for the output", *command.split())


def test_an_output_beside_a_model_can_be_written_again(project):
    for _ in range(2):
        assert zhsim.score(PAIRS, "model/scores.json", "model") == len(PAIRS)


@pytest.mark.parametrize("name", ["out.csv.partial", "out.csv.partial.lock"])
def test_a_users_file_is_not_taken_for_a_journal(project, name):
    put(project / name)
    assert_refused(project, f"{name} is not zhsim's", "score", "pairs.csv", "--model", "model", "--output", "out.csv")


def test_a_save_leaves_shards_that_no_index_names(project):
    put(other := project / "model/model-00001-of-00009.safetensors")
    model = zhsim.load("model").model
    for size in ("100KB", "1GB"):
        model.save_pretrained("model", max_shard_size=size)
    assert sorted(project.glob("model/model*.safetensors*")) == [other, project / "model/model.safetensors"]


def test_replacing_an_index_keeps_each_model_that_is_not_named(project, make_checkpoint):
    def models(*flags):
        assert zhsim_command("index", "texts.csv", "--output", "index", "--replace", *flags).exit_code == 0
        return [record["name"] for record in json.loads((project / "index/index.json").read_text())["models"].values()]

    model, other, reranker = map(str, (project / "model", make_checkpoint("hierbert"), make_checkpoint("eramm")))
    assert models("--model", model, "--reranker", reranker) == models() == [model, reranker]
    assert models("--model", other) == [other, reranker]
    assert models("--no-reranker") == [other]


def test_replacing_can_go_back_to_the_default_model(project, default):
    zhsim.index(TEXTS, "index", "model")
    assert zhsim.index(TEXTS, "index", "default", replace=True).matcher.embedder(PAIRS[0]) == default(PAIRS[0])


def test_fitting_to_documents_never_changes_a_model_in_place(project):
    assert_refused(project, "--output", "calibrate", "texts.csv", "--documents", "--model", "model")


def test_a_table_too_wide_for_xlsx_is_refused(project):
    def write_wide(name, columns):
        write_csv(project / name, [["text", "text_pair", *(f"c{n}" for n in range(columns - 2))], ["好"] * columns])

    write_wide("wide.csv", 16_383)
    assert_refused(project, "16,384 columns", "score", "wide.csv", "--model", "model", "--output", "out.xlsx")
    zhsim.index("wide.csv", "index", "model")
    assert_refused(project, "16,384 columns", "match", "index", "texts.csv", "--output", "out.xlsx")
