"""The trainer and checkpoints, with the classroom host on real OWL-ViT features."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_grounding import seeded

import helpers
from helpers.__main__ import main
from helpers.evaluation import figures
from helpers.evaluation.errors import matches
from helpers.evaluation.results_file import read_results
from helpers.hosts.checkpoint import load_checkpoint
from helpers.hosts.head import OwlHost
from helpers.hosts.proposals import propose
from helpers.hosts.training import split_by_class, train
from helpers.networks.devices import pick_device
from helpers.networks.owl import Pyramid
from helpers.samples import Example
from helpers.samples.composed import training_scenes

LESSONS = training_scenes()
SHORT = replace(OwlHost.recipe, epochs=3, drop_every=2)
ON_CPU = pick_device().type == "cpu"
TOLERANCE = 0 if ON_CPU else 1e-2  # a GPU adds up gradients in no fixed order


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    list(train(OwlHost(), LESSONS, folder, OwlHost.recipe))
    return folder


def weights_in(folder):
    return load_file(folder / "model.safetensors")


def test_trained_on_composed_scenes_it_finds_the_real_coins_and_sam_outlines_them(
    checkpoint, coins
):
    result = helpers.count(coins.scene, text=" Coins.", checkpoint=checkpoint)
    assert abs(result.count - 24) <= 3 and matches(result.points, np.array(coins.points), 15) >= 21
    assert (
        len(result.masks) == result.count
        and result.masks[0][tuple(result.points[0].astype(int)[::-1])]
    )
    assert helpers.count(coins.scene, text="coins", checkpoint=checkpoint, confidence=1).count == 0


def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path):
    whole = list(train(OwlHost(), LESSONS[:4], tmp_path / "whole", SHORT))
    first = next(train(OwlHost(), LESSONS[:4], tmp_path / "broken", SHORT))
    (tmp_path / "broken" / "resume-unfinished").mkdir()
    rest = train(OwlHost(), LESSONS[:4], tmp_path / "broken", SHORT)
    for resumed, unbroken in zip([first, *rest], whole, strict=True):
        assert resumed == pytest.approx(unbroken, rel=TOLERANCE, abs=0)
    torch.testing.assert_close(
        weights_in(tmp_path / "broken"), weights_in(tmp_path / "whole"), atol=TOLERANCE, rtol=0
    )


def train_briefly(folder, recipe=SHORT, stop_after=None):
    return list(islice(train(OwlHost(), LESSONS[:4], folder, recipe), stop_after))


def as_release_0_2_left_it(folder):
    index = json.loads((folder / "countse.json").read_bytes())
    del index["epochs"]
    (folder / "countse.json").write_text(json.dumps(index), "utf-8")
    for state in sorted(folder.glob("resume-*"))[:-1]:
        shutil.rmtree(state)


def test_a_stopped_training_is_refused_until_it_is_finished_or_ended(tmp_path, coins, fsc147_of):
    run = tmp_path / "run"
    train_briefly(run, stop_after=1)
    weights = (run / "model.safetensors").read_bytes()
    message = "unfinished: it has had 1 of its 3 epochs.*--set epochs=1"
    with pytest.raises(ValueError, match=message):
        helpers.count(coins.scene, text="coins", checkpoint=run)
    photos = fsc147_of(LESSONS[:1])
    with pytest.raises(SystemExit, match=message):
        main(["evaluate", "fsc147", str(photos), f"--checkpoint={run}", f"--out={tmp_path}/rows"])

    assert train_briefly(run, replace(SHORT, epochs=1)) == []
    assert load_checkpoint(run) and (run / "model.safetensors").read_bytes() == weights
    assert len(train_briefly(run)) == 2 and load_checkpoint(run)


@pytest.mark.filterwarnings("error:The checkpoint")
def test_a_run_of_release_0_2_tells_as_much_as_it_can(checkpoint, tmp_path):
    finished, short = shutil.copytree(checkpoint, tmp_path / "finished"), tmp_path / "short"
    train_briefly(short, stop_after=1)
    as_release_0_2_left_it(finished)
    as_release_0_2_left_it(short)
    with pytest.warns(UserWarning, match="may be unfinished: it has had 1 of the usual 30"):
        load_checkpoint(short)
    assert load_checkpoint(finished)
    (short / "resume-unfinished").mkdir()
    with pytest.raises(ValueError, match="unfinished: its training was stopped while saving"):
        load_checkpoint(short)
    assert len(train_briefly(short)) == 2 and load_checkpoint(short)


@pytest.mark.parametrize("errors", [[5, 2, 9], [5, 4, 2]])
def test_a_truncated_checkpoint_is_mended_with_its_best_epoch(tmp_path, monkeypatch, errors):
    monkeypatch.setattr("helpers.hosts.training._mae", Mock(side_effect=errors))
    recipe, file = replace(SHORT, held_out=0.25), tmp_path / "model.safetensors"
    train_briefly(tmp_path, recipe)
    best = file.read_bytes()
    os.truncate(file, 1000)
    with pytest.raises(ValueError, match="Cannot open.*`train` command mends it"):
        load_checkpoint(tmp_path)
    host = OwlHost()
    assert list(train(host, LESSONS[:4], tmp_path, recipe)) == [] and file.read_bytes() == best
    last = weights_in(tmp_path / "resume-000003")  # from which more epochs would go on
    torch.testing.assert_close(host.cpu().state_dict(), last, atol=0, rtol=0)


def test_a_checkpoint_is_never_mended_with_the_wrong_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr("helpers.hosts.training._mae", Mock(side_effect=[5, 2, 9]))
    recipe, file = replace(SHORT, held_out=0.25), tmp_path / "model.safetensors"
    train_briefly(tmp_path, recipe)
    best = file.read_bytes()
    as_release_0_2_left_it(tmp_path)
    assert train_briefly(tmp_path, recipe) == [] and file.read_bytes() == best
    os.truncate(file, 1000)
    with pytest.raises(ValueError, match="damaged, and no resume-. folder holds its epoch, 2"):
        train_briefly(tmp_path, recipe)


def test_a_checkpoint_without_its_states_is_not_trained_over(tmp_path):
    train_briefly(tmp_path)
    shutil.rmtree(tmp_path / "resume-000003")
    with pytest.raises(FileExistsError, match="no resume-. folder"):
        train_briefly(tmp_path)
    assert load_checkpoint(tmp_path)


@pytest.mark.parametrize("room", [1000, 100_000], ids=["for no weights", "for no optimizer"])
def test_a_full_disk_gives_a_message_and_loses_no_epoch(tmp_path, room):
    resource = pytest.importorskip("resource")
    training = train(OwlHost(), LESSONS[:4], tmp_path, SHORT)
    next(training)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(OSError, match="Cannot save the model in .*disk is full"):
            next(training)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    assert [epoch["epoch"] for epoch in train_briefly(tmp_path)] == [2, 3]


def test_the_drafts_of_a_killed_training_neither_block_the_next_nor_stay(tmp_path):
    (tmp_path / f".{'a' * 32}.part").touch()
    (tmp_path / f".{'b' * 32}.part").mkdir()
    train_briefly(tmp_path)
    kept = sorted(path.name for path in tmp_path.iterdir())
    assert kept == ["countse.json", "model.safetensors", "resume-000003", "run.json"]


def test_a_folder_of_another_run_or_of_other_files_is_left_alone(checkpoint, tmp_path):
    (tmp_path / "notes.txt").touch()
    before = weights_in(checkpoint)
    for folder in (checkpoint, tmp_path):
        with pytest.raises(FileExistsError, match="Name a new folder"):
            next(train(OwlHost(), LESSONS[:4], folder, SHORT))
    torch.testing.assert_close(weights_in(checkpoint), before)


def test_resuming_runs_no_code(tmp_path, trap):
    next(train(OwlHost(), LESSONS[:4], tmp_path / "run", SHORT))
    for name in ("random_states_0.pkl", "optimizer.bin"):
        torch.save(trap, tmp_path / "run" / "resume-000001" / name)
        with suppress(ValueError):
            list(train(OwlHost(), LESSONS[:4], tmp_path / "run", replace(SHORT, epochs=1)))
    assert not trap.path.exists()


def test_the_epoch_that_does_best_on_held_out_classes_is_kept(tmp_path, monkeypatch):
    errors, host, snapshots = iter([5, 2, 9]), OwlHost(), []
    monkeypatch.setattr("helpers.hosts.training._mae", lambda *_: next(errors))
    for _ in train(host, LESSONS[:4], tmp_path, replace(SHORT, held_out=0.25)):
        snapshots.append({name: value.cpu().clone() for name, value in host.state_dict().items()})
    torch.testing.assert_close(weights_in(tmp_path), snapshots[1])


def test_no_class_is_both_learned_and_held_out():
    learned, held = split_by_class(
        [Example("", [], [], text=f"class {n % 20}") for n in range(60)], 0.1
    )
    assert len(held) == 6 and not {each.text for each in learned} & {each.text for each in held}


def test_two_processes_learn_what_one_does(tmp_path, fsc147_of):
    photos = fsc147_of(LESSONS[:4])
    words = ["train", "--host=owl-vit", f"--fsc147={photos}", "--set", "epochs=2", "--out"]
    main([*words, str(tmp_path / "one")])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "-m", "helpers", *words]
    on_cpu = {"HELPERS_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "-1"}  # a card serves one process
    subprocess.run([*command, tmp_path / "two"], check=True, timeout=300, env=os.environ | on_cpu)
    one, two = (
        json.loads((tmp_path / name / "resume-000002/history.json").read_bytes())
        for name in ("one", "two")
    )
    assert [epoch["loss"] for epoch in two] == pytest.approx(
        [epoch["loss"] for epoch in one], rel=max(1e-3, TOLERANCE)
    )
    assert (tmp_path / "two/resume-000002/random_states_1.pkl").exists()


@pytest.mark.parametrize("method", ["checkpoint", "owl", "sam"])
def test_evaluate_scores_each_counter_by_name(method, checkpoint, coins, fsc147_of, tmp_path):
    folder = fsc147_of([replace(coins, photo=coins.scene.photo)])
    options = {
        "checkpoint": ["--checkpoint", str(checkpoint)],
        "owl": ["--preset", "owl"],
        "sam": ["--text"],
    }[method]
    main(
        [
            "evaluate",
            "fsc147",
            str(folder),
            "--seeds",
            "0",
            "--out",
            str(tmp_path / "rows.jsonl"),
            *options,
        ]
    )
    [row] = read_results(tmp_path / "rows.jsonl")
    assert abs(row["count"] - 24) <= 3 and row["matched"] >= 21


def test_countse_figures_train_score_and_survive_a_damaged_cache(coins, tmp_path, monkeypatch):
    monkeypatch.setattr(OwlHost, "recipe", replace(SHORT, epochs=1))
    monkeypatch.setattr("helpers.evaluation.trained.cache_folder", lambda: tmp_path)
    monkeypatch.setattr("helpers.evaluation.figures.cache_folder", lambda: tmp_path)
    words = ["figures", "--only=countse_peers", "--every=99", f"--out={tmp_path / 'figures'}"]
    main(words)
    table = (tmp_path / "figures/countse_peers.csv").read_bytes()
    assert figures.read_csv(tmp_path / "figures", "countse_peers")["MAE"][2] <= 1
    models = list(tmp_path.glob("countse/*/model.safetensors"))
    assert len({file.read_bytes() for file in models}) == 3  # one for each seed
    models[0].write_bytes(b"damaged")
    main([*words, "--overwrite"])
    assert load_checkpoint(models[0].parent)
    if ON_CPU:
        assert (tmp_path / "figures/countse_peers.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", "cut", "Cannot open"),
        ("countse.json", "{", "Cannot open"),
        ("countse.json", '{"format": 2}', "later release"),
    ],
)
def test_a_damaged_checkpoint_is_named(checkpoint, coins, tmp_path, file, content, cause):
    shutil.copytree(checkpoint, tmp_path / "copy")
    (tmp_path / "copy" / file).write_text(content, "utf-8")
    with pytest.raises(ValueError, match=cause):
        helpers.count(coins.scene, text="coins", checkpoint=tmp_path / "copy")
    with pytest.raises(FileNotFoundError, match="has no countse.json"):
        helpers.count(coins.scene, text="coins", checkpoint=tmp_path)


def format_1_confidences(stored, folder):
    (folder / "countse.json").write_text(json.dumps(stored["countse.json"]), "utf-8")
    save_file(
        {name: seeded(name, shape) for name, shape in stored["shapes"].items()},
        folder / "model.safetensors",
    )
    host, rng = load_checkpoint(folder), np.random.default_rng(0)
    embeddings, corners = seeded("patches", (30, 512)).numpy(), rng.uniform(0, 0.7, (30, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0.1, 0.3, (30, 2))]).astype("f4")
    shift, gain = rng.uniform(-1, -0.5, 30).astype("f4"), rng.uniform(10, 18, 30).astype("f4")
    patches = Pyramid(
        [(4, 4), (3, 3), (2, 2), (1, 1)],
        embeddings,
        embeddings - embeddings.mean(0),
        boxes,
        shift,
        gain,
    )
    with torch.no_grad():
        return host(propose(patches, "coins", host.settings))[-1].confidence.tolist()


def test_a_checkpoint_of_format_1_still_means_what_it_meant(tmp_path):
    """Its weights and the photo's features are seeded numbers: the fixture holds no weights."""
    stored = json.loads(Path(__file__).with_name("checkpoint_format_1.json").read_bytes())
    assert format_1_confidences(stored, tmp_path) == pytest.approx(stored["confidences"], abs=1e-3)


def test_a_training_that_diverges_leaves_no_finished_checkpoint(tmp_path):
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        list(train(OwlHost(), training_scenes()[:8], tmp_path, replace(SHORT, learning_rate=500.0)))
    with pytest.raises(ValueError, match="unfinished"):
        load_checkpoint(tmp_path)
