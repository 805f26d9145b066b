"""What the experiments share: their options, their models and their pictures."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure


def options(description: str, data: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", nargs="?", type=Path, help=data)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the picture (default: here)")
    parser.add_argument("--quick", action="store_true", help="a small version, which takes seconds")
    return parser.parse_args()


def model(name: str) -> list[str]:
    return (Path(__file__).parent / "models" / f"{name}.txt").read_text().splitlines()


def panels(columns: int, rows: int = 1, size: tuple[float, float] = (3.8, 3.0), **sharing):
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **sharing)


def save(figure: Figure, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(path := folder / f"{name}.png", dpi=80)
    print(f"drew {path}")
