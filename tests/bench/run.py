"""run.py BUILD [WORD]: runs every bench_*.py whose name holds WORD, then prints the targets."""

import importlib
import shutil
import sys
from pathlib import Path

from harness import Bench


def main():
    bench = Bench(sys.argv[1])
    word = sys.argv[2] if len(sys.argv) > 2 else ""
    try:
        for path in sorted(Path(__file__).parent.glob("bench_*.py")):
            if word in path.stem.removeprefix("bench_"):
                importlib.import_module(path.stem).run(bench)
    finally:
        shutil.rmtree(bench.scratch, ignore_errors=True)
    print("\nTargets", *bench.targets, sep="\n")


if __name__ == "__main__":
    main()
