"""Runs every `bench_NAME.py`, or those named, and prints one Markdown table."""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.figure import print_table


def main(names: list[str]) -> None:
    available = [path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")]
    if unknown := set(names) - set(available):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(sorted(available))}.")
    chosen = names or sorted(available)
    print_table((name, import_module(f"benchmarks.bench_{name}").run()) for name in chosen)


if __name__ == "__main__":
    main(sys.argv[1:])
