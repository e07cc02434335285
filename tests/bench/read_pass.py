"""read_pass.py THREADS < PATHS: as read_pass.c, for any version of Python."""

import sys

from harness import read_files, timed

paths, sizes = sys.stdin.read().splitlines(), []
print(timed(lambda: sizes.append(read_files(paths, threads=int(sys.argv[1])))), *sizes)
