"""One trainer for both hosts. Accelerate brings mixed precision, several processes and saved states."""

import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from helpers.countse.loss import set_loss
from helpers.hosts.checkpoint import save_checkpoint
from helpers.hosts.detect import detect
from helpers.hosts.host import Host, Recipe
from helpers.networks.cache import digest
from helpers.networks.devices import pick_device
from helpers.networks.progress import progress
from helpers.sam.scene import Scene
from helpers.samples import Example

Epoch = dict[str, float]
# GroundingDINO's layers share a box head, and Accelerate would list its tensors at every save.
logging.getLogger("accelerate.utils.other").addFilter(
    lambda record: "Removed shared tensor" not in record.getMessage()
)


def train(
    host: Host,
    examples: Sequence[Example],
    folder: Path,
    recipe: Recipe,
    precision: str | None = None,
) -> Iterator[Epoch]:
    """Train into a checkpoint folder, and yield each epoch's figures. A run that was interrupted there goes on."""
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(
        mixed_precision=precision, cpu=pick_device().type == "cpu", kwargs_handlers=[unused]
    )
    lessons, held_out = split_by_class(examples, recipe.held_out)
    with accelerator.main_process_first():
        _claim(folder, host, examples, recipe)
    learning = [
        (host.rate_of(name), weight)
        for name, weight in host.named_parameters()
        if weight.requires_grad
    ]
    groups = [
        {"params": [weight for own, weight in learning if own == factor], "factor": factor}
        for factor in sorted({factor for factor, _ in learning})
    ]
    model, optimizer = accelerator.prepare(
        host, torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, foreach=True)
    )
    history: list[Epoch] = []
    for state in sorted(folder.glob("resume-[0-9]*"))[-1:]:
        try:
            accelerator.load_state(
                str(state)
            )  # which unpickles nothing but tensors and plain values
            history = json.loads((state / "history.json").read_bytes())
        except Exception as error:  # torch.load raises almost anything on a file of another kind
            raise ValueError(
                f"Cannot resume from {state}: it is damaged. Name a new folder."
            ) from error

    for epoch in range(len(history), recipe.epochs):
        for group in optimizer.param_groups:
            group["lr"] = (
                recipe.learning_rate * group["factor"] * 0.1 ** (epoch // recipe.drop_every)
            )
        history.append(
            {
                "epoch": epoch + 1,
                "loss": _epoch(accelerator, host, model, optimizer, lessons, recipe, epoch),
            }
        )
        host.eval()
        if held_out:
            history[-1]["held-out MAE"] = _mae(accelerator, host, held_out)
        is_best = (
            min(reversed(history), key=lambda figures: figures.get("held-out MAE", 0))
            is history[-1]
        )
        if is_best and accelerator.is_main_process:
            save_checkpoint(host, folder)
        _save_state(accelerator, folder, history)
        if accelerator.is_main_process:
            yield history[-1]


def split_by_class(
    examples: Sequence[Example], share: float
) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and those of a share of the classes, evenly spaced through the alphabet."""
    if not all(example.text and example.points is not None for example in examples) or not examples:
        raise ValueError("Training needs photos, each with its points and the name of its objects.")
    names = sorted({example.text for example in examples})
    number = round(share * len(names))
    held = {names[int((k + 0.5) * len(names) / number)] for k in range(number)}
    return [each for each in examples if each.text not in held], [
        each for each in examples if each.text in held
    ]


def _epoch(
    accelerator: Accelerator,
    host: Host,
    model: Any,
    optimizer: Any,
    examples: list[Example],
    recipe: Recipe,
    epoch: int,
) -> float:
    """One pass over the photos. Its randomness depends on the seed and the epoch alone, so resuming changes nothing."""
    processes, names = accelerator.num_processes, sorted({example.text for example in examples})
    own_rng = np.random.default_rng([recipe.seed, epoch, 1 + accelerator.process_index])
    torch.manual_seed(own_rng.integers(2**32))
    size = -(-recipe.batch // processes) * processes
    order = np.random.default_rng([recipe.seed, epoch]).permutation(len(examples))
    batches, total = (
        np.resize(order, (-(-len(order) // size), size)),
        torch.zeros((), device=accelerator.device),
    )
    model.train()
    with progress(f"Epoch {epoch + 1}", len(batches), "step", delay=3) as bar:
        for batch in batches[:, accelerator.process_index :: processes]:
            lessons = [host.lesson(examples[index], names, own_rng) for index in batch]
            objects = torch.tensor(
                float(sum(len(points) for _, points in lessons)), device=accelerator.device
            )
            objects = accelerator.reduce(objects, "mean").clamp(min=1)
            for number, (inputs, points) in enumerate(
                lessons, 1
            ):  # their gradients add up to the batch's
                with nullcontext() if number == len(lessons) else accelerator.no_sync(model):
                    labels = torch.tensor(points, dtype=torch.float32, device=accelerator.device)
                    loss = (
                        sum(
                            set_loss(layer, labels, host.settings, host.unit)
                            for layer in model(inputs)
                        )
                        / objects
                    )
                    accelerator.backward(loss)
                total += loss.detach()
            accelerator.clip_grad_norm_(
                [w for group in optimizer.param_groups for w in group["params"]], recipe.clip
            )
            optimizer.step()
            optimizer.zero_grad()
            bar.update()
    return accelerator.reduce(total, "mean").item() / len(batches)


def _mae(accelerator: Accelerator, host: Host, examples: list[Example]) -> float:
    error = 0.0
    for example in examples[accelerator.process_index :: accelerator.num_processes]:
        error += abs(
            len(detect(host, Scene(example.photo), example.text)[0])
            - len(np.asarray(example.points))
        )
    return accelerator.reduce(torch.tensor(error, device=accelerator.device), "sum").item() / len(
        examples
    )


def _claim(folder: Path, host: Host, examples: Sequence[Example], recipe: Recipe) -> None:
    """Note which run a new folder belongs to, and refuse one that holds anything else. Only the epochs may change."""
    photos = digest(
        repr(
            [(each.name, each.text, np.asarray(each.points, float).tolist()) for each in examples]
        ).encode()
    )
    run = {"host": host.name, "photos": photos, **host.settings.stored(), **asdict(recipe)}
    note, text = (
        folder / "run.json",
        json.dumps({key: run[key] for key in run if key != "epochs"}, indent=1),
    )
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        note.write_text(text)
    elif not note.exists() or json.loads(note.read_bytes()) != json.loads(text):
        raise FileExistsError(
            f"{folder} holds other files, or a run with other photos or settings. Name a new folder."
        )


def _save_state(accelerator: Accelerator, folder: Path, history: list[Epoch]) -> None:
    """The older state goes only once the newer is whole."""
    unfinished = folder / "resume-unfinished"
    accelerator.save_state(str(unfinished))
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        (unfinished / "history.json").write_text(json.dumps(history))
        unfinished.rename(folder / f"resume-{len(history):06}")
        for older in sorted(folder.glob("resume-[0-9]*"))[:-1]:
            shutil.rmtree(older)
    accelerator.wait_for_everyone()
