"""One trainer for both hosts. Accelerate brings mixed precision and several processes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from helpers.countse.loss import set_loss
from helpers.hosts.detect import detect
from helpers.hosts.host import Host, Recipe
from helpers.hosts.run_folder import HELD_OUT_ERROR, Epoch, RunFolder
from helpers.networks.devices import pick_device
from helpers.networks.progress import progress
from helpers.sam.scene import Scene
from helpers.samples import Example

DIVERGED = 1e12  # far above any loss or weight of a model that is learning
RATE_DROP = 0.1


def train(
    host: Host,
    examples: Sequence[Example],
    folder: Path,
    recipe: Recipe,
    precision: str | None = None,
) -> Iterator[Epoch]:
    """Train into a checkpoint folder, and yield each epoch's figures. A stopped run goes on."""
    accelerator = Accelerator(
        mixed_precision=precision,
        cpu=pick_device().type == "cpu",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    learned, held_out = split_by_class(examples, recipe.held_out)
    run = RunFolder(folder, accelerator, host, recipe)
    run.claim(examples)
    model, optimizer = accelerator.prepare(host, _optimizer(host, recipe))
    history = run.resume()

    for epoch in range(len(history), recipe.epochs):
        drops = epoch // recipe.drop_every
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * group["factor"] * RATE_DROP**drops
        loss = _epoch(accelerator, host, model, optimizer, learned, recipe, epoch)
        _refuse_divergence(torch.tensor(loss), *host.parameters())
        figures = {"epoch": epoch + 1, "loss": loss}
        host.eval()
        if held_out:
            figures[HELD_OUT_ERROR] = _mae(accelerator, host, held_out)
        history.append(figures)
        run.save(history)
        if accelerator.is_main_process:
            yield figures


def split_by_class(
    examples: Sequence[Example], share: float
) -> tuple[list[Example], list[Example]]:
    """Those to learn from, and those of a share of the classes, spread through the alphabet."""
    if not examples or not all(each.text and each.points is not None for each in examples):
        raise ValueError("Training needs photos, each with its points and the name of its objects.")
    names = sorted({example.text for example in examples})
    number = round(share * len(names))
    held_names = {names[int((k + 0.5) * len(names) / number)] for k in range(number)}
    learned = [each for each in examples if each.text not in held_names]
    held_out = [each for each in examples if each.text in held_names]
    return learned, held_out


def _optimizer(host: Host, recipe: Recipe) -> torch.optim.Optimizer:
    """AdamW, with a group of weights for each factor on the learning rate."""
    by_factor: dict[float, list[torch.Tensor]] = {}
    for name, weight in host.named_parameters():
        if weight.requires_grad:
            by_factor.setdefault(host.rate_of(name), []).append(weight)
    groups = [{"params": by_factor[factor], "factor": factor} for factor in sorted(by_factor)]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, foreach=True)


def _epoch(
    accelerator: Accelerator,
    host: Host,
    model: Any,
    optimizer: Any,
    examples: list[Example],
    recipe: Recipe,
    epoch: int,
) -> float:
    """One pass over the photos, and its mean loss.

    Its randomness depends on the seed and the epoch alone, so resuming changes nothing.
    """
    rank, processes = accelerator.process_index, accelerator.num_processes
    own_rng = np.random.default_rng([recipe.seed, epoch, 1 + rank])
    torch.manual_seed(own_rng.integers(2**32))
    order = np.random.default_rng([recipe.seed, epoch]).permutation(len(examples))
    batch_size = math.ceil(recipe.batch / processes) * processes
    steps = math.ceil(len(order) / batch_size)
    batches = np.resize(order, (steps, batch_size))  # the last is filled up from the first

    names = sorted({example.text for example in examples})
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    total = torch.zeros((), device=accelerator.device)
    model.train()
    with progress(f"Epoch {epoch + 1}", steps, "step", delay=3) as bar:
        for batch in batches[:, rank::processes]:
            pairs = [host.training_pair(examples[index], names, own_rng) for index in batch]
            for loss in _backward(accelerator, host, model, pairs):
                total += loss
            accelerator.clip_grad_norm_(weights, recipe.clip)
            optimizer.step()
            optimizer.zero_grad()
            bar.update()
    return accelerator.reduce(total, "mean").item() / steps


def _backward(
    accelerator: Accelerator, host: Host, model: Any, pairs: list[tuple[Any, np.ndarray]]
) -> list[torch.Tensor]:
    """Adds up the batch's gradient, one photo at a time. Returns each photo's part of the loss."""
    device = accelerator.device
    own_objects = torch.tensor(float(sum(len(points) for _, points in pairs)), device=device)
    objects = accelerator.reduce(own_objects, "mean").clamp(min=1)
    losses = []
    for number, (inputs, points) in enumerate(pairs, 1):
        labels = torch.tensor(points, dtype=torch.float32, device=device)
        is_last = number == len(pairs)  # only then do the processes share their gradients
        with nullcontext() if is_last else accelerator.no_sync(model):
            layers = model(inputs)
            _refuse_divergence(layers[-1].centres.float(), layers[-1].confidence)
            by_layer = [set_loss(layer, labels, host.settings, host.unit) for layer in layers]
            loss = sum(by_layer) / objects
            accelerator.backward(loss)
        losses.append(loss.detach())
    return losses


def _refuse_divergence(*tensors: torch.Tensor) -> None:
    """Such a model counts nothing, and must not be saved as if it had learned."""
    if not all((tensor.abs() < DIVERGED).all() for tensor in tensors):  # false for NaN too
        raise ValueError("The training has diverged. Lower learning_rate, and name a new folder.")


def _mae(accelerator: Accelerator, host: Host, examples: list[Example]) -> float:
    own_error = 0.0
    for example in examples[accelerator.process_index :: accelerator.num_processes]:
        found, _, _ = detect(host, Scene(example.photo), example.text)
        own_error += abs(len(found) - len(np.asarray(example.points)))
    error = accelerator.reduce(torch.tensor(own_error, device=accelerator.device), "sum")
    return error.item() / len(examples)
