"""Copies of each byte in the page cache after a cold pass, and its speed, beside the release."""

import functools
import random
import subprocess

import peers
import workload
from harness import evict, read_files, timed


def cached_bytes(paths):
    total = 0
    for first in range(0, len(paths), 5000):
        listed = subprocess.check_output(["fincore", "-nbo", "RES", *paths[first : first + 5000]])
        total += sum(map(int, listed.split()))
    return total


def patterns(photos):
    """For each way to read, its files as (shard, name), and how many threads share them."""
    shards = sorted(photos.extracted.iterdir())
    in_order = [
        (n, path.stem) for n, top in enumerate(shards) for path in sorted(top.glob("*.jpg"))
    ]
    shuffled = random.Random(0).sample(in_order, len(in_order))

    def files(samples, *fields):
        return [(n, f"{key}.{field}") for n, key in samples for field in fields]

    return {
        "images at random": (files(shuffled, "jpg"), 2),
        "samples at random": (files(shuffled, "cls", "jpg", "json"), 1),
        "samples in order": (files(in_order, "cls", "jpg", "json"), 1),
    }


def run(bench):
    photos = workload.photos(bench)
    size = sum(shard.stat().st_size for shard in photos.shards)
    mounts = peers.builds(bench, photos.manifest, photos.shards)
    caches = {name: bench.fresh(f"indexes-{name}") for name in mounts}
    for name, program in (("shardfs", bench.shardfs), ("release", bench.release)):
        if program:
            bench.run("index", photos.manifest, cache=caches[name], program=program)

    def cold_pass(name, files, threads):
        evict(photos.shards)
        with mounts[name](caches[name]) as tops:
            paths = [f"{tops[n]}/{file}" for n, file in files]
            seconds = timed(lambda: read_files(paths, threads=threads))
            copies = cached_bytes([*photos.shards, *paths]) / size
        return {"files/s": len(paths) / seconds, "copies": copies}

    for what, pattern in patterns(photos).items():
        contenders = {name: functools.partial(cold_pass, name, *pattern) for name in mounts}
        got = bench.compare(
            f"copies: {what}, from a cold disk", contenders, "files a second; copies"
        )
        bench.target(f"copies in the page cache: {what}", got["shardfs"]["copies"], at_most=1.2)
        speed = got["shardfs"]["files/s"] / got["release"]["files/s"] if "release" in got else None
        bench.target(f"copies: {what}, speed over the release's", speed, 1)
