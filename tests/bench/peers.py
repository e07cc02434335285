"""Mounts of the same shards by each tool. Each yields a directory for every shard."""

import contextlib
import functools
import shutil
import subprocess

from harness import unmount

# Without these, the peers ask their daemons again for what never changes.
TUNED = "kernel_cache,entry_timeout=9999,attr_timeout=9999"


@contextlib.contextmanager
def shardfs(bench, dataset, shards, cache, program=None):
    with bench.mount(dataset, cache=cache, program=program) as point:
        yield [point / f"by-shard/train/{n:04d}" for n in range(len(shards))]


def builds(bench, dataset, shards, suffix=""):
    """Like on_path, for this tree and the latest release."""
    programs = {"shardfs": bench.shardfs, "release": bench.release}
    return {
        name + suffix: functools.partial(shardfs, bench, dataset, shards, program=program)
        for name, program in programs.items()
        if program
    }


@contextlib.contextmanager
def mounted(bench, command, names):
    point = bench.fresh("peer")
    subprocess.run(
        [*command, point], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield [point / name for name in names]
    finally:
        unmount(point)


def ratarmount(bench, shards, cache):
    command = ["ratarmount", "--disable-union-mount", "--index-folders", cache, "-o", TUNED]
    names = [shard.name for shard in shards] if len(shards) > 1 else [""]
    return mounted(bench, [*command, *shards], names)


def fuse_archive(bench, shards, cache):
    """It keeps no index, and copies all data to a temporary file as it mounts."""
    command = ["fuse-archive", "-o", f"nomerge,{TUNED}", *shards]
    return mounted(bench, command, [shard.stem for shard in shards])


def on_path(bench, shards):
    """For each peer that is installed, a function from a cache directory to its mount."""
    known = {"ratarmount": ratarmount, "fuse-archive": fuse_archive}
    return {
        name: functools.partial(mount, bench, shards)
        for name, mount in known.items()
        if shutil.which(name)
    }
