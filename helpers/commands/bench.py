"""Time counting, preparing and the sliders beside the stock library."""

from argparse import ArgumentParser, Namespace

from helpers import samples
from helpers.commands.options import positive
from helpers.evaluation import datasets


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fsc147", metavar="DIR", help="use evenly spaced val images in place of the samples"
    )
    parser.add_argument("--images", type=positive, default=10)
    parser.add_argument(
        "--stock-prompts", type=positive, default=64, help="how many to time on each photo"
    )
    parser.add_argument("--only", choices=["counts", "ablation", "labs", "sizes"])


def run(arguments: Namespace) -> None:
    from helpers.benchmarks.ablation import bench_ablation
    from helpers.benchmarks.counts import bench_counts
    from helpers.benchmarks.sizes import bench_sizes
    from helpers.benchmarks.sliders import bench_labs

    if arguments.only == "sizes":
        print(bench_sizes())
    if arguments.only in (None, "counts"):
        examples = (
            datasets.read("fsc147", arguments.fsc147)
            if arguments.fsc147
            else list(map(samples.load, samples.names()))
        )
        spaced = examples[:: max(1, len(examples) // arguments.images)]
        print(
            bench_counts(spaced[: arguments.images], arguments.stock_prompts),
            end="\n\n",
            flush=True,
        )
    if arguments.only in (None, "ablation"):
        print(bench_ablation(), end="\n\n", flush=True)
    if arguments.only in (None, "labs"):
        print(bench_labs())
