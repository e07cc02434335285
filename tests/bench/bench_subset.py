"""What a selection and by-key add at ImageNet's scale."""

import functools
import json
import os
import random
import time

import imagenet
from bench_scale import anonymous_megabytes, daemon
from harness import ROUNDS, read_files, timed, warm

KEYS, TRAIN = 1_000_000, 1_281_167


def memory(bench, point):
    """The peak counts mapped indexes too, which are the same for all contenders."""
    process = daemon(bench, point)
    lines = (process / "status").read_text().splitlines()
    peak = next(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
    return {"MB": anonymous_megabytes(process), "peak MB": peak * 1024 / 1e6}


def numbered(point, number, field):
    return f"{point}/by-index/train/{number // 1000:07d}/{number:010d}.{field}"


def compare_lists(bench, shards, keys):
    def open_all(count, *options):
        """From mounting until every shard has been used."""
        warm([keys, *(bench.scratch / "cache").rglob("*.index")])
        start = time.perf_counter()
        with bench.mount(f"{shards}#train", *options) as point:
            mounted = time.perf_counter() - start
            assert len(os.listdir(point / "by-index/train")) == -(-count // 1000)
            for number in range(0, count, count // 2500):
                os.stat(numbered(point, number, "jpg"))
            seconds = time.perf_counter() - start
            return {"s": seconds, "s to mount": mounted} | memory(bench, point)

    got = bench.compare(
        "mounting, and using every shard",
        {
            "all": functools.partial(open_all, TRAIN),
            "1,000,000 keys": functools.partial(open_all, KEYS, "--include", keys),
        },
    )
    added = {figure: got["1,000,000 keys"][figure] - plain for figure, plain in got["all"].items()}
    bench.target("subset: seconds that 1,000,000 keys add", added["s"], at_most=2)
    bench.target("subset: MB that they add", added["MB"], at_most=100)
    bench.target("subset: MB that they add to the peak", added["peak MB"], at_most=100)


def measure_by_key(bench, shards):
    def first_lookup():
        with bench.mount(f"{shards}#train") as point:
            for number in range(0, TRAIN, 500):
                os.stat(numbered(point, number, "jpg"))
            before = memory(bench, point)
            seconds = timed(lambda: os.stat(point / f"by-key/train/n{TRAIN - 1:014d}.jpg"))
            after = memory(bench, point)
            return {"s": seconds} | {figure: after[figure] - before[figure] for figure in after}

    got = bench.compare("the first lookup in by-key", {"added": first_lookup})["added"]
    bench.target("subset: MB that by-key adds", max(got["MB"], got["peak MB"]), at_most=50)


def compare_reads(bench, shards, kept, keys):
    places = random.Random(0).sample(range(KEYS), 8000)

    def microseconds(name_of, *options):
        with bench.mount(f"{shards}#train", *options) as point:
            read_files([name_of(point, place, "cls") for place in range(0, KEYS, 400)])
            paths = [name_of(point, place, "jpg") for place in places]
            return 1e6 * timed(lambda: read_files(paths)) / len(paths)

    # All three read the same samples.
    contenders = {
        "plain": functools.partial(
            microseconds, lambda point, place, field: numbered(point, kept[place], field)
        ),
        "through the list": functools.partial(microseconds, numbered, "--include", keys),
        "by-key": functools.partial(
            microseconds,
            lambda point, place, field: f"{point}/by-key/train/n{kept[place]:014d}.{field}",
        ),
    }
    train = json.loads(imagenet.MANIFEST.read_text())["splits"]["train"]
    warm(shards / name for name in train["filenames"])
    times = bench.compare("a random read", contenders, "µs", 3 * ROUNDS)
    ratio = times["through the list"] / times["plain"]
    bench.target("subset: a read through a selection, times a plain one", ratio, at_most=1.1)


def run(bench):
    shards = imagenet.shards(bench)
    bench.run("index", shards)
    shuffled = random.Random(0).sample(range(TRAIN), KEYS)
    keys = bench.fresh("lists") / "keys.txt"
    keys.write_text("".join(f"n{number:014d}\n" for number in shuffled))
    compare_lists(bench, shards, keys)
    measure_by_key(bench, shards)
    compare_reads(bench, shards, sorted(shuffled), keys)
