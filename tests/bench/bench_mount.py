"""Mounting, walking and random reads, beside extracted files, the latest release and peers."""

import contextlib
import functools
import json
import os
import random
import subprocess
import time

import peers
import workload
from harness import evict, read_files, timed, warm


def walk(top, files):
    listed = subprocess.run(
        ["find", top, "-type", "f", "-printf", "%s\n"], capture_output=True, check=True
    )
    assert listed.stdout.count(b"\n") == files


def compare_first_sample(bench, photos):
    first = min(os.listdir(photos.extracted / "0000"), key=lambda name: not name.endswith(".jpg"))
    expected = (photos.extracted / "0000" / first).read_bytes()
    # ImageNet's number of shards. Links will do, as only the first is read.
    many = bench.fresh("many-shards")
    names = [f"{n:04d}.tar" for n in range(1088)]
    for n, name in enumerate(names):
        (many / name).hardlink_to(photos.shards[n % len(photos.shards)])
    split = {"filenames": names, "shard_lengths": [workload.SAMPLES_PER_SHARD] * len(names)}
    (many / "_info.json").write_text(json.dumps({"splits": {"train": split}}))

    def seconds(mount):
        warm(photos.shards)
        cache = bench.fresh("no-index")
        start = time.perf_counter()
        with mount(cache) as shards:
            assert (shards[0] / first).read_bytes() == expected
            return time.perf_counter() - start

    mounts = {
        **peers.builds(bench, photos.manifest, photos.shards),
        **peers.builds(bench, many, photos.shards, ", 1,088 shards"),
        **peers.on_path(bench, photos.shards),
    }
    contenders = {name: functools.partial(seconds, mount) for name, mount in mounts.items()}
    times = bench.compare("mount to the first sample's bytes, no index yet", contenders)
    ratio = times["ratarmount"] / times["shardfs"] if "ratarmount" in times else None
    bench.target("mount: first sample, times ratarmount", ratio, 30)
    ratio = times["release"] / times["shardfs"] if "release" in times else None
    bench.target("mount: first sample, speed over the release's", ratio, 1)
    growth = times["shardfs, 1,088 shards"] / times["shardfs"]
    bench.target("mount: first sample, 1,088 shards over 8", growth, at_most=2)


def compare_reads(bench, photos):
    shards = sorted(photos.extracted.iterdir())
    images = [(n, path.name) for n, shard in enumerate(shards) for path in shard.glob("*.jpg")]
    random.Random(0).shuffle(images)
    size = sum((shards[n] / name).stat().st_size for n, name in images)
    mounts = {
        "extracted": lambda cache: contextlib.nullcontext(shards),
        **peers.builds(bench, photos.manifest, photos.shards),
        **peers.on_path(bench, photos.shards),
    }
    caches = {name: bench.fresh(f"indexes-{name}") for name in mounts}
    for name, mount in mounts.items():
        with mount(caches[name]) as tops:
            walk(tops[0].parent, 3 * len(images))

    def passes(name, prepare):
        prepare(photos.extracted.glob("*/*.jpg") if name == "extracted" else photos.shards)
        with mounts[name](caches[name]) as tops:
            paths = [f"{tops[n]}/{image}" for n, image in images]
            return {
                "walk": timed(lambda: walk(tops[0].parent, 3 * len(images))),
                "first": len(paths) / timed(lambda: read_files(paths, size)),
                "second": len(paths) / timed(lambda: read_files(paths, size)),
                # A buffered open() asks whether the file is a terminal, which is a FUSE request.
                "unbuffered": len(paths) / timed(lambda: read_files(paths, size, buffering=0)),
            }

    contenders = {name: functools.partial(passes, name, warm) for name in mounts}
    got = bench.compare("walk, then passes of random reads", contenders, "s; files a second")

    def over(peer, figure):
        return got["shardfs"][figure] / got[peer][figure] if peer in got else None

    bench.target("reads: first pass, times ratarmount", over("ratarmount", "first"), 2)
    bench.target("reads: first pass, times fuse-archive", over("fuse-archive", "first"), 1)
    bench.target("reads: second pass, times ratarmount", over("ratarmount", "second"), 3)
    bench.target("reads: second pass, share of extracted", over("extracted", "second"), 0.7)
    slower = over("ratarmount", "walk")
    bench.target("walk with stat, times ratarmount", slower and 1 / slower, 8)
    slower = over("release", "walk")
    bench.target("walk with stat, speed over the release's", slower and 1 / slower, 1)
    for figure in ("first", "second", "unbuffered"):
        bench.target(f"reads: {figure} pass, speed over the release's", over("release", figure), 1)
    index_bytes = sum(path.stat().st_size for path in caches["shardfs"].rglob("*.index"))
    bench.target("index, bytes a member", index_bytes / (3 * len(images)), at_most=40)

    names = [name for name in mounts if name in ("extracted", "shardfs", "release")]
    cold = {name: functools.partial(passes, name, evict) for name in names}
    bench.compare("the same from a cold disk", cold, "s; files a second")


def run(bench):
    photos = workload.photos(bench)
    compare_first_sample(bench, photos)
    compare_reads(bench, photos)
