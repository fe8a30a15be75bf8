"""The paper's host, on a small random GroundingDINO."""

import json
import os
import shutil
import subprocess
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pytest
import tiny_grounding as tiny
import torch
import transformers
from nbclient import NotebookClient
from PIL import Image, ImageDraw

import helpers
from helpers.countse.selection import exemplar_tokens, soft_exemplars
from helpers.countse.settings import CountSESettings
from helpers.evaluation.errors import matches
from helpers.files.course import NOTEBOOKS
from helpers.hosts.checkpoint import load_checkpoint, save_checkpoint
from helpers.hosts.convert import from_authors
from helpers.hosts.detect import confident
from helpers.hosts.grounding import PLACEHOLDER, GroundingHost, grounding_scales
from helpers.hosts.training import train
from helpers.networks.hub import RELEASES
from helpers.samples import Example

AUTHORS = json.loads(Path(__file__).with_name("countse_authors.json").read_bytes())
PIXELS = tiny.seeded("pixels", (3, 270, 330)) * 300


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounding")
    tiny.save_random(folder)
    return folder


@pytest.fixture
def host(weights):
    return GroundingHost.load(weights, CountSESettings())


def authors_file(folder, **changes):
    tensors = {
        name: tiny.seeded_like_the_authors(name, shape) for name, shape in AUTHORS["shapes"].items()
    } | changes
    kept = {name: value for name, value in tensors.items() if value is not None}
    torch.save({"model": kept, "args": Namespace(lr=1e-4), "epoch": 3}, folder / "authors.pth")
    return folder / "authors.pth"


@torch.no_grad()
def test_with_exemplars_off_it_is_the_stock_model(host):
    with_exemplars = host((PIXELS, host.caption(["pen", "bottle cap"], "pen")))[-1]
    host.settings = CountSESettings(without="exemplars")
    ours = host((PIXELS, host.caption(["pen", "bottle cap"], "pen")))[-1]
    stock = host.detector(PIXELS[None], **host.tokenizer("pen . bottle cap .", return_tensors="pt"))
    torch.testing.assert_close(ours.logits, stock.logits[0, :, :7], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(ours.centres, stock.pred_boxes[0, :, :2])
    assert with_exemplars.logits.shape == (20, 7 + 4)


@torch.no_grad()
def test_the_converted_checkpoint_gives_the_authors_outputs_after_saving_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HELPERS_DEVICE", "cpu")
    host = from_authors(authors_file(tmp_path), tiny.config())
    host.settings = CountSESettings(without="clustering")
    save_checkpoint(host, tmp_path / "ours")
    host = load_checkpoint(tmp_path / "ours")
    last = host((PIXELS, host.caption(["pen", "bottle cap", "pencil"], "bottle cap")))[-1]
    np.testing.assert_allclose(last.logits, AUTHORS["logits"], atol=5e-3)
    np.testing.assert_allclose(last.centres, AUTHORS["centres"], atol=2e-4)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"feat_map.bias": None}, "text_projection.bias"),
        ({"new.weight": torch.ones(1)}, "new.weight"),
        ({"feat_map.bias": torch.ones(3)}, "size mismatch"),
    ],
)
def test_the_converter_hides_no_mismatch(tmp_path, changes, named):
    with pytest.raises(ValueError, match=f"(?s)does not fit.*{named}"):
        from_authors(authors_file(tmp_path, **changes), tiny.config())


def test_the_converter_runs_no_code(tmp_path, trap):
    torch.save({"model": {}, "args": trap}, tmp_path / "authors.pth")
    with pytest.raises(ValueError, match="holds code"):
        from_authors(tmp_path / "authors.pth")
    assert not trap.path.exists()


def test_a_caption_marks_the_whole_name_alone_and_always_fits(host):
    caption = host.caption(
        ["pencil", *(f"thing {n}" for n in range(200)), "pen", "St. Bernard"], "Pen."
    )
    assert host.tokenizer.decode(caption.ids[caption.start : caption.stop]) == "pen"
    assert (
        caption.ids[caption.stop : caption.stop + 4] == [PLACEHOLDER] * 4
        and len(caption.ids) <= 256
    )
    assert host.tokenizer.convert_ids_to_tokens(np.take(caption.ids, caption.alone).tolist()) == [
        "[CLS]",
        "pen",
        ".",
        "[SEP]",
    ]


@torch.no_grad()
def test_the_notebooks_scales_are_those_that_the_host_selects_from(
    host, weights, coins, monkeypatch
):
    monkeypatch.setenv("HELPERS_DEVICE", "cpu")
    seen = {}
    pixels, _ = host.read(coins.scene, "coins")
    caption = host.caption(["pens", "coins"], "coins")
    host.detector.model.encoder.register_forward_hook(
        lambda _, __, given, output: seen.update(given), with_kwargs=True
    )
    host((pixels, caption))
    scales = grounding_scales(coins.scene, weights)("coins")
    choices = soft_exemplars(scales, host.settings)
    tokens = exemplar_tokens([scale.features for scale in scales], choices)
    np.testing.assert_allclose(
        seen["text_features"][0, caption.stop : caption.stop + 4], tokens, atol=1e-4
    )


def dots(seed, number):
    photo = Image.new("RGB", (96, 96))
    points = (
        np.stack(np.divmod(np.random.default_rng(seed).permutation(9)[:number], 3), axis=1) * 28
        + 20
    )
    for point in points.tolist():
        ImageDraw.Draw(photo).circle(point, 7, "orange")
    return Example(photo, [], points, f"dots {seed}", "dots")


def test_it_overfits_a_few_images_and_its_backbones_stay_frozen(host, tmp_path, monkeypatch):
    examples, host.short_side = [dots(0, 2), dots(1, 4), dots(2, 6)], 96
    monkeypatch.setattr(
        "helpers.hosts.grounding.augmented", lambda photo, points, *_: (photo, points)
    )
    # At a weight of 5, matching ignores places until the network knows some.
    host.settings = CountSESettings(focal_weight=0.3)
    before = {name: weight.clone() for name, weight in host.named_parameters()}
    recipe = replace(host.recipe, epochs=5, drop_every=4, learning_rate=1e-3, batch=1, held_out=0)
    history = list(train(host, examples * 25, tmp_path, recipe))
    assert history[-1]["loss"] < history[0]["loss"] / 10
    for example in examples:
        found = confident(host, example.scene, "dots")[0]
        assert len(found) == matches(found, example.points, 10) == len(example.points)
    changed = [
        name
        for name, weight in host.named_parameters()
        if not torch.equal(weight.cpu(), before[name])
    ]
    assert changed and not any("backbone" in name for name in changed)


def test_the_command_trains_in_mixed_precision_resumes_and_counts(weights, tmp_path, fsc147_of):
    folder = fsc147_of([replace(dots(n, 3), text=name) for n, name in enumerate(["dots", "spots"])])
    command = [
        sys.executable,
        "-m",
        "helpers",
        "train",
        "--fsc147",
        folder,
        "--weights",
        weights,
        "--precision",
        "bf16",
    ]
    command += ["--out", tmp_path / "run", "--set", "batch=1", "held_out=0.5", "without=cropping"]
    for epochs in (1, 2):
        printed = subprocess.run(
            [*command, f"epochs={epochs}"], check=True, capture_output=True, text=True
        ).stdout
        assert printed.startswith(f"epoch {epochs}, loss") and "held-out MAE" in printed
    assert (
        helpers.count(
            dots(0, 3).photo, text="dots", checkpoint=tmp_path / "run", confidence=0
        ).count
        == 20
    )


def test_missing_weights_give_one_message(tmp_path):
    with pytest.raises(ConnectionError, match="GroundingDINO.*1 GB.*name a folder"):
        GroundingHost.load(tmp_path, CountSESettings())


def test_damaged_weights_and_a_missing_tokenizer_are_named(weights, tmp_path):
    folder = shutil.copytree(weights, tmp_path / "copy", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises((ConnectionError, ValueError), match="(?i)tokenizer"):
        GroundingHost.load(folder, CountSESettings())
    os.truncate(folder / "model.safetensors", 100_000)
    with pytest.raises(ConnectionError, match="Could not load GroundingDINO"):
        GroundingHost.load(folder, CountSESettings())


def test_the_hubs_grounding_dino_is_asked_for_at_its_revision(monkeypatch):
    def refuse(name, revision, **_):
        raise OSError(f"No {name}@{revision}")

    monkeypatch.setattr(transformers.GroundingDinoForObjectDetection, "from_pretrained", refuse)
    revision = RELEASES["IDEA-Research/grounding-dino-base"].revision
    with pytest.raises(ConnectionError, match=f"grounding-dino-base@{revision}"):
        GroundingHost.untrained(CountSESettings(), seed=0)


def test_an_older_transformers_is_named(weights, tmp_path, monkeypatch):
    monkeypatch.setattr("helpers.hosts.grounding.transformers.__version__", "5.15.1")
    with pytest.raises(ValueError, match="needs transformers 5.27 or later, and this is 5.15.1"):
        GroundingHost.load(weights, CountSESettings())
    with pytest.raises(ValueError, match="needs transformers 5.27"):
        from_authors(tmp_path / "authors.pth")


@pytest.mark.parametrize("number", ["09", "10"])
def test_one_cell_switches_a_notebook_to_grounding_dino(weights, number):
    notebook = nbformat.read(next(NOTEBOOKS.glob(f"{number}*")), as_version=4)
    [switch] = [cell for cell in notebook.cells if cell.source.startswith('GROUNDING_DINO = ""')]
    switch.source = (
        switch.source.replace('""', repr(os.fspath(weights)), 1)
        + "\nprint(scales_for(word)[0].features.shape[1])"
    )
    NotebookClient(notebook, store_widget_state=False).execute(cwd=NOTEBOOKS)
    assert switch.outputs[-1].text == "64\n"
