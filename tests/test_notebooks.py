"""The notebooks as a class uses them. nbval checks their outputs."""

import ast
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from handmade import full_disk
from nbclient import NotebookClient

from helpers import samples
from helpers.__main__ import main
from helpers.classroom.exercises import EXERCISES, check, mistake

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("[0-9]*.ipynb"))

DRIVE_EVERY_LAB = """
import gc as _gc
from helpers.classroom.controls import positions as _positions
from helpers.classroom.lab import Lab as _Lab
import helpers.sam.scene as _scene

_scene._decoder_for = None  # a control never calls the decoder
_labs = [thing for thing in _gc.get_objects() if issubclass(type(thing), _Lab)]
for _lab in _labs:
    # Each control must change the picture: from the start, or with one of the others at an end.
    _start = {name: control.value for name, control in _lab.controls.items()}
    _ends = [{n: end} for n, c in _lab.controls.items() for end in _positions(c, 2)[::-1]]
    for _name, _control in _lab.controls.items():
        for _setting in [{}, *_ends]:
            _lab.move(**_start), _lab.move(**_setting)
            _pictures = set()
            for _control.value in _positions(_control, 3):
                _pictures.add(bytes(_lab.picture.value))
            if len(_pictures) > 1:
                break
        assert len(_pictures) > 1, f"{_name} does nothing"
    for _end in (0, -1):
        for _control in _lab.controls.values():
            _control.value = _positions(_control, 2)[_end]
    if hasattr(_lab, "click"):
        _lab.click(0, 0), _lab.click(200, 150), _lab.click(2000, 2000)
    assert not _lab.problem.value
print(len(_labs))
"""

FORBID_WEIGHTS = """
import helpers.networks.hub as _models

def _forbidden(model, name):
    raise AssertionError(f"a prepared lesson loaded {model}")

_models.model_file.__code__ = _forbidden.__code__  # reaches every module that has imported it
"""


def read(path):
    return nbformat.read(path, as_version=4)


def code(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_lab_works_at_both_ends_after_all_cells_have_run_offline(path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = read(path)
    labs = len(re.findall(r"^(?:\w+ = )?labs\.\w+_lab\(", code(notebook), re.MULTILINE))
    notebook.cells.append(nbformat.v4.new_code_cell(DRIVE_EVERY_LAB))
    if not path.stem.startswith("01"):  # which opens SAM up
        notebook.cells.insert(0, nbformat.v4.new_code_cell(FORBID_WEIGHTS))
    NotebookClient(notebook, store_widget_state=False).execute(cwd=FOLDER)
    assert int(notebook.cells[-1].outputs[-1].text) == labs > 0


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_every_lesson_runs_on_an_unlabelled_photo_of_the_readers(path, coins):
    notebook = read(path)
    [switch] = [
        cell for cell in notebook.cells if cell.source.startswith("example = samples.load(")
    ]
    own = f"example = samples.Example({str(coins.photo)!r}, boxes=(68, 75, 21, 33), text='coins')"
    switch.source = "\n".join([own, *switch.source.splitlines()[1:]])
    NotebookClient(notebook, store_widget_state=False).execute(cwd=FOLDER)
    assert switch.outputs[-1].data["image/jpeg"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_have_pictures_and_no_widget_state(path):
    outputs = [
        output.get("data", {}) for cell in read(path).cells for output in cell.get("outputs", [])
    ]
    labs = [data for data in outputs if "Lab(" in data.get("text/plain", "")]
    assert labs and all("image/jpeg" in data for data in labs)
    assert "vnd.jupyter.widget" not in path.read_text("utf-8")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_sets_itself_up_and_imports_from_helpers_in_four_lines(path):
    def first_cell(notebook):
        return next(cell.source for cell in notebook.cells if cell.cell_type == "code")

    assert first_cell(read(path)) == first_cell(read(NOTEBOOKS[0]))
    assert len(re.findall(r"^ *(?:from|import) helpers", code(read(path)), re.MULTILINE)) <= 4


# For each notebook: a lab, and edits of the reader's cells that must each change its picture.
EDITS = {
    "02": {
        "prior_lab": [
            ("(mask[..., None] *", "(mask[::-1, :, None] *"),
            ("return embedding @", "return -embedding @"),
            ("/ temperature)", "/ temperature / 2)"),
            ("exemplars.mean(axis=0)", "exemplars[0]"),
        ]
    },
    "03": {
        "sampling_lab": [
            ("np.argsort(times)", "np.argsort(-times)"),
            ("prior * ~accepted", "prior * 1"),
        ]
    },
    "04": {
        "plane_lab": [("radius**2", "radius")],
        "threshold_lab": [("triangle(a, b) * sector(a, b)", "triangle(a, b)")],
    },
    "05": {
        "space_lab": [("directions[:2]", "directions[1:3]"), ("None] > scores", "None] < scores")]
    },
    "06": {
        "loop_lab": [
            ("<= limit", "<= -1"),
            ("settings.threshold)", "9 * settings.threshold)"),
            ("settings.prompts, rng", "5, rng"),
        ]
    },
    "08": {"count_lab": [("< 0.2", "< 0.1"), ("/ 255", "/ 999")]},
}


@pytest.mark.parametrize("number", EDITS)
def test_editing_a_cell_changes_the_labs_picture(number):
    cells = [cell.source for cell in read(NOTEBOOKS[int(number)]).cells if cell.cell_type == "code"]

    def definitions(source):
        """Its functions alone: the examples beside them assert that they are right."""
        functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
        return "\n".join(ast.get_source_segment(source, node) for node in functions)

    for lab, edits in EDITS[number].items():
        [call] = [cell for cell in cells if cell.startswith(f"labs.{lab}(")]
        names = {"example": samples.load("coins"), "citrus": samples.load("citrus")}
        names |= {"rocks": names["example"], "pencils": names["example"]}
        exec(cells[1], names)
        built = "\n".join(map(definitions, cells[2 : cells.index(call)]))
        pictures = set()
        for old, new in [("", ""), *edits]:
            assert old in built
            exec(built.replace(old, new), names)
            pictures.add(bytes(eval(call, names).picture.value))
        assert len(pictures) == 1 + len(edits)


def solutions():
    for path in NOTEBOOKS:
        for cell in read(path).cells:
            if cell.cell_type == "code" and "solution" in cell.metadata.get("tags", []):
                assert cell.metadata.jupyter.source_hidden
                names = {"np": np, "mistake": mistake}
                exec(cell.source, names)
                yield re.search(r'mistake\("(\w+)"', cell.source)[1], names["solution"]


PLAUSIBLE_MISTAKES = {
    "cell_of": lambda x, y: (x // 16, y // 16),
    "mask_from": lambda w, features: np.einsum("c,cyx->yx", w, features) > 0.5,
    "mask_iou": lambda a, b: (a & b).sum() / (a.sum() + b.sum()),
    "odds": lambda a, b, temperature: np.exp((a - b) / temperature),
    "masked_mean": lambda embedding, mask: embedding[mask > 0].mean(axis=0),
    "effective_cells": np.count_nonzero,
    "chance_missed": lambda share, draws: 1 - share * draws,
    "after_rejections": lambda share, decay, times: share * decay**times,
    "expected_objects": lambda shares, draws: np.minimum(shares * draws, 1).sum(),
    "distance_from": lambda a, b, cosine: a**2 + b**2 - 2 * a * b * cosine,
    "rescaled_threshold": lambda threshold, factor: threshold * factor**2,
    "best_threshold": lambda distances, positive: distances[positive].max(),
    "variance_shown": lambda x, k: (
        (s := np.linalg.svd(x - x.mean(0), compute_uv=False))[:k].sum() / s.sum()
    ),
    "pair_auc": lambda positives, negatives: (positives[:, None] > negatives).mean(),
    "neighbour_accuracy": lambda x, label: (
        label[np.linalg.norm(x[:, None] - x, axis=2).argmin(1)] == label
    ).mean(),
    "overlap_over_smaller": lambda a, b: (a & b).sum() / a.sum(),
    "stops_after": lambda overlaps, patience: np.argmax(np.cumsum(overlaps > 0.95) == patience) + 1,
    "keep": lambda o, quality, limit: [
        i for i in np.argsort(-quality) if (o[i, quality > quality[i]] <= limit).all()
    ],
    "nae": lambda counts, truths: np.abs(counts - truths).sum() / truths.sum(),
    "f1_from": lambda matched, found, labelled: (matched / found + matched / labelled) / 2,
    "best_constant": np.mean,
    "size_term": lambda area, exemplar_area: 1 - 0.1 * np.log(area / exemplar_area),
    "prototype_of": lambda vectors: vectors.mean(axis=0),
    "tiles_needed": lambda length, side, overlap: np.ceil(length / side),
    "cell_scores": lambda features, text: (features @ text.T).mean(axis=1),
    "shares_of": lambda scores, total: np.round(total * scores / scores.sum()),
    "cells_in": lambda height, width, stride: height * width // stride**2,
    "clipped_cosines": lambda features: (features @ features.T).clip(0),
    "widest_gap": lambda eigenvalues: np.diff(eigenvalues).argmax() + 1,
    "largest_cluster": lambda labels: np.flatnonzero(labels == labels[0]),
    "focal_if_yes": lambda p: -0.25 * p**2 * np.log(p),
    "cheapest_total": lambda costs: costs.min(axis=1).sum(),
    "count_confident": lambda logits, confidence: (logits.max(axis=1) > confidence).sum(),
    "times_covered": lambda x, starts, side: min(2, ((starts <= x) & (x <= starts + side)).sum()),
    "presence_threshold": lambda absent, share: np.quantile(absent, 1 - share),
}


@pytest.mark.parametrize("name", EXERCISES)
def test_each_check_accepts_the_solution_and_rejects_a_plausible_mistake(name):
    assert mistake(name, dict(solutions())[name]) == ""
    assert "Hint" in mistake(name, PLAUSIBLE_MISTAKES[name])
    assert "Your turn" in mistake(name, lambda *_: ...)


def test_check_speaks_to_the_reader(capsys):
    def chance_missed(share, draws):
        return (1 - share) ** draws

    check(chance_missed)
    assert capsys.readouterr().out == "Correct.\n"


def test_a_handout_has_exercises_and_no_solutions_and_overwrites_nothing(tmp_path):
    main(["handout", str(tmp_path)])
    text = "\n".join(code(read(tmp_path / path.name)) for path in NOTEBOOKS)
    assert set(re.findall(r"^check\((\w+)\)", text, re.MULTILINE)) == set(EXERCISES)
    assert "solution" not in text.lower()
    (tmp_path / NOTEBOOKS[2].name).write_text("my work")
    with pytest.raises(SystemExit, match="exists already"):
        main(["handout", str(tmp_path)])
    assert (tmp_path / NOTEBOOKS[2].name).read_text() == "my work"


def test_a_handout_that_does_not_fit_leaves_no_stub(tmp_path):
    with full_disk(), pytest.raises(SystemExit, match="Cannot write"):
        main(["handout", str(tmp_path)])
    assert not list(tmp_path.iterdir())
