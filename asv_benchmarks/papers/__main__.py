"""Regenerate the tables and figures of both papers: python -m asv_benchmarks.papers DATA_DIR."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tqdm import tqdm

from asv_benchmarks.papers import figures, images, published, qlds

DATA_FILES = [f"{name}.npz" for name in ("mnist", "gtsrb_grey_roi", *published.QLDS)]
PAPER_DRAWS = 1000  # Mai & Couillet's, with 100 unlabeled rows; they take half as many with 500
QUICK_DRAWS = 10


def jobs(draws: int, quick: bool) -> dict[str, Callable[[], str | Figure]]:
    """Return what makes each output file. The dearer experiments get a share of the draws."""
    sizes = {400: draws, 1000: draws // 2} | ({} if quick else {4000: draws // 20})
    digits, signs = images.digit_pairs, images.sign_pairs
    return {
        "mnist_100.md": lambda: images.table(digits(), published.MNIST[100], 100, draws),
        "mnist_500.md": lambda: images.table(digits(), published.MNIST[500], 500, draws // 2),
        "gtsrb_100.md": lambda: images.table(signs(), published.GTSRB[100], 100, draws),
        "gtsrb_500.md": lambda: images.table(signs(), published.GTSRB[500], 500, draws // 2),
        "qlds.md": lambda: qlds.table(draws // 5),
        "spectrum.png": lambda: figures.spectrum(max(sizes)),
        "growth.png": figures.growth,
        "alpha.png": figures.alpha,
        "simulation.png": lambda: figures.simulation(sizes),
    }


def main(argv: Sequence[str] | None = None) -> None:
    """Run the experiments, print the tables, and write tables and figures to a folder."""
    parser = argparse.ArgumentParser(prog="python -m asv_benchmarks.papers", description=__doc__)
    parser.add_argument("data", type=Path, help="folder of .npz files; see docs/papers.md")
    parser.add_argument("--quick", action="store_true", help="few draws, and no n = 4000")
    parser.add_argument("--draws", type=int, help=f"of the smallest tables (default {PAPER_DRAWS})")
    parser.add_argument("--only", default="", help="make only the files whose names contain this")
    parser.add_argument("--out", type=Path, default=Path("build/papers"), help="output folder")
    args = parser.parse_args(argv)

    planned = jobs(args.draws or (QUICK_DRAWS if args.quick else PAPER_DRAWS), args.quick)
    names = [name for name in planned if args.only in name]
    if not names:
        parser.error(f"--only {args.only} matches none of {', '.join(planned)}")
    missing = [name for name in DATA_FILES if not (args.data / name).exists()]
    if missing and any(name.endswith(".md") for name in names):
        parser.error(f"{args.data} lacks {', '.join(missing)}; see docs/papers.md")
    os.environ["CKSL_DATA"] = str(args.data)
    args.out.mkdir(parents=True, exist_ok=True)

    for name in (progress := tqdm(names, unit="file")):
        progress.set_description(name)
        result = planned[name]()
        if isinstance(result, Figure):
            result.savefig(args.out / name)
        else:
            (args.out / name).write_text(result, encoding="utf-8")
            progress.write(f"{name}\n\n{result}")
    print(f"Wrote {len(names)} files to {args.out}")


if __name__ == "__main__":
    main()
