"""What the suite's commands share: their options and their Markdown tables."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence

from asv_benchmarks.suite.tasks import HELD_ASIDE, SUITE, Task


def parser(description: str | None) -> ArgumentParser:
    """Return a parser of the options that pick tasks and draws."""
    options = ArgumentParser(description=description)
    options.add_argument("--held-aside", action="store_true", help="run the held-aside tasks")
    options.add_argument("--first-seed", type=int, default=0, help="of the draws of labels")
    options.add_argument("--draws", type=int, default=8, help="for each task and budget")
    return options


def selection(args: Namespace) -> tuple[list[Task], range]:
    """Return the tasks and the seeds that the options pick."""
    seeds = range(args.first_seed, args.first_seed + args.draws)
    return HELD_ASIDE if args.held_aside else SUITE, seeds


def print_table(
    header: Sequence[str], rows: Mapping[str, Iterable[float]], digits: int = 1
) -> None:
    """Print named rows of numbers."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name, values in rows.items():
        print(
            f"| {name} | "
            + " | ".join(f"{value:.{digits}f}" for value in values).replace("nan", "")
            + " |"
        )
    print(flush=True)
