import json
import resource
import shutil
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from safetensors import SafetensorError
from transformers import AutoModel

import zhsim
from helpers import assert_same_results, contents, run_python
from samples import PAIRS


@pytest.fixture
def earlier(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "earlier")


@pytest.fixture
def changed(pipe):
    pipe.model.get_input_embeddings().weight.data.neg_()
    pipe.model.config.threshold = 0.9
    return pipe


@contextmanager
def disk_full_at(size):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_a_checkpoint_has_safetensors_a_version_and_only_its_own_models_code(checkpoint, architecture):
    names = set(contents(checkpoint))
    assert {Path(name).suffix for name in names} == {".json", ".md", ".py", ".safetensors"}
    assert {name for name in names if name.startswith("modeling_")} - {"modeling_classifier.py"} == {
        "modeling_base.py",
        f"modeling_{architecture}.py",
    }
    assert json.loads((checkpoint / "config.json").read_text())["format_version"] == 3
    assert len({path.stat().st_mode for path in checkpoint.iterdir()}) == 1


def test_a_model_saved_alone_loads_as_a_pipeline(changed, tmp_path):
    changed.model.save_pretrained(tmp_path)
    assert_same_results(zhsim.load(tmp_path)(PAIRS), changed(PAIRS))


def test_saving_a_model_keeps_the_folders_tokenizer_and_other_files(changed, tmp_path):
    changed.tokenizer.sentence_characters = 50
    changed.tokenizer.save_pretrained(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    changed.model.save_pretrained(tmp_path)
    assert zhsim.load(tmp_path).tokenizer.sentence_characters == 50
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_saving_in_shards_replaces_the_earlier_weights(changed, earlier):
    changed.model.save_pretrained(earlier, max_shard_size="100KB")
    assert_same_results(zhsim.load(earlier)(PAIRS), changed(PAIRS))


@pytest.mark.parametrize(
    ("part", "room"), [("pipeline", 220_000), ("model", 220_000), ("tokenizer", 9000), ("config", 500)]
)
def test_a_full_disk_leaves_the_earlier_checkpoint_whole(changed, earlier, part, room):
    parts = {
        "pipeline": changed,
        "model": changed.model,
        "tokenizer": changed.tokenizer,
        "config": changed.model.config,
    }
    before = contents(earlier)
    with pytest.raises(Exception, match="too large"), disk_full_at(room):
        parts[part].save_pretrained(earlier)
    assert contents(earlier) == before
    assert len(list(earlier.iterdir())) == len(before)


def test_a_full_disk_leaves_no_half_converted_checkpoint(backbones, tmp_path):
    with pytest.raises((OSError, SafetensorError)), disk_full_at(400_000):
        zhsim.from_backbone("eramm", tmp_path / "out", backbone=backbones["bert"])
    assert list(tmp_path.iterdir()) == []


def test_a_process_killed_while_it_writes_leaves_the_earlier_checkpoint_whole(earlier):
    code = """
import resource, signal, sys, zhsim
pipe = zhsim.load(sys.argv[1])
pipe.model.config.threshold = 0.9
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # the system now kills the process partway through the weights
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (220_000, 220_000))
pipe.model.save_pretrained(sys.argv[1])
"""
    before = contents(earlier)
    assert run_python(code, earlier, check=False).returncode == -signal.SIGXFSZ
    assert contents(earlier) == before


def test_ctrl_c_between_renames_leaves_the_new_checkpoint_whole(changed, earlier, monkeypatch):
    rename = Path.replace

    def rename_then_interrupt(source, target):
        rename(source, target)
        if target == earlier / "config.json":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        changed.save_pretrained(earlier)
    assert_same_results(zhsim.load(earlier)(PAIRS), changed(PAIRS))


@pytest.mark.parametrize("part", ["pipeline", "tokenizer"])
def test_a_kill_or_an_error_at_any_rename_leaves_one_of_the_two_saves(changed, earlier, part, tmp_path, monkeypatch):
    changed.tokenizer.sentence_characters, changed.tokenizer.normalize.characters["退"] = 50, "换"
    save, rename = (changed if part == "pipeline" else changed.tokenizer).save_pretrained, Path.replace
    before, killed = contents(earlier), []

    def rename_or_fail(source, target):
        if earlier in (source.parent, Path(target).parent) and (next(renames) == failing):
            killed.append(shutil.copytree(earlier, tmp_path / f"killed-{failing}"))
            raise PermissionError("in use")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_or_fail)
        for failing in count():  # noqa: B007
            renames = count()
            try:
                save(earlier)
                break
            except PermissionError:
                assert contents(earlier) == before
    assert contents(killed[0]) == before != contents(earlier) and len(killed) > 4
    for folder in killed[1:]:
        with pytest.raises(ValueError):
            AutoModel.from_pretrained(folder)
        with pytest.raises(FileNotFoundError, match="a save was interrupted"):
            zhsim.load(folder)
        for file in filter(Path.is_file, list(folder.glob("_staging-*/*"))):  # as the message says
            file.replace(folder / file.name)
        assert contents(folder) == contents(earlier)


def test_conversion_overwrites_neither_its_input_nor_a_checkpoint(backbones, earlier):
    for folder in (backbones["bert"], earlier):
        before = contents(folder)
        with pytest.raises(FileExistsError, match="already exists"):
            zhsim.from_backbone("eramm", folder, backbone=backbones["bert"])
        assert contents(folder) == before


def test_conversion_can_be_run_again_after_a_kill(backbones, tmp_path):
    (tmp_path / "_staging-left-by-a-kill").mkdir()
    zhsim.from_backbone("hierbert", tmp_path, backbone=backbones["bert"])
    assert 0 < zhsim.load(tmp_path)(PAIRS[0])["score"] < 1


def test_a_newer_format_is_refused(earlier):
    config = json.loads((earlier / "config.json").read_text())
    (earlier / "config.json").write_text(json.dumps(config | {"format_version": 4}))
    with pytest.raises(ValueError, match=r"format version 4.*Upgrade zhsim"):
        AutoModel.from_pretrained(earlier)


def test_the_other_models_class_refuses_a_checkpoint(make_checkpoint):
    with pytest.raises(ValueError, match="holds a 'hierbert' model"):
        zhsim.ErammForSequencePairClassification.from_pretrained(make_checkpoint("hierbert"))


def test_a_missing_tokenizer_is_named(earlier):
    (earlier / "normalization.json").unlink()
    with pytest.raises(ValueError, match=r"normalization\.json is missing"):
        zhsim.load(earlier)


def test_an_installed_zhsim_never_runs_a_checkpoints_code(pipe, earlier):
    for module in earlier.glob("*.py"):
        module.write_text("raise SystemExit('ran the checkpoint code')")
    assert_same_results(zhsim.load(earlier)(PAIRS), pipe(PAIRS))
