"""Runs every `bench_NAME.py`, or those named, and prints one Markdown table."""

import sys
from importlib import import_module
from pathlib import Path


def main(names: list[str]) -> None:
    available = [path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")]
    if unknown := set(names) - set(available):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(sorted(available))}.")
    print("| Benchmark | What | Measured | Target |\n|---|---|---|---|")
    for name in names or sorted(available):
        for figure in import_module(f"benchmarks.bench_{name}").run():
            target = figure.target + (" (**missed**)" if figure.met is False else "")
            print(f"| `{name}` | {figure.what} | {figure.measured} | {target} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
