"""Random reads from stored and deflated zips, beside the same files in tars and beside peers."""

import functools
import random
import tarfile
import time
import zipfile

import peers
import workload
from harness import read_files, timed, warm

SHARDS = 3


def zips_of(bench, tars, name, method):
    """Writes them on first use."""
    folder = bench.data / name
    folder.mkdir(parents=True, exist_ok=True)
    zips = [folder / f"{tar.stem}.zip" for tar in tars]
    for source, target in zip(tars, zips, strict=True):
        if target.exists():
            continue
        draft = target.with_suffix(".part")
        with tarfile.open(source) as tar, zipfile.ZipFile(draft, "w", method) as archive:
            for member in tar:
                archive.writestr(member.name, tar.extractfile(member).read())
        draft.rename(target)
    return zips


def run(bench):
    tars = workload.photos(bench).shards[:SHARDS]
    stored = zips_of(bench, tars, "stored", zipfile.ZIP_STORED)
    deflated = zips_of(bench, tars, "deflated", zipfile.ZIP_DEFLATED)
    images, size = [], 0
    for n, shard in enumerate(stored):
        with zipfile.ZipFile(shard) as archive:
            found = [info for info in archive.infolist() if info.filename.endswith(".jpg")]
        images += [(n, info.filename) for info in found]
        size += sum(info.file_size for info in found)
    random.Random(0).shuffle(images)

    def ours(shards):
        return shards, functools.partial(peers.shardfs, bench, "::".join(map(str, shards)), shards)

    mounts = {"tar": ours(tars), "stored zip": ours(stored), "deflated zip": ours(deflated)}
    mounts |= {name: (deflated, mount) for name, mount in peers.on_path(bench, deflated).items()}
    caches = {name: bench.fresh(f"indexes-{name}") for name in mounts}

    def one_pass(name):
        shards, mount = mounts[name]
        warm(shards)
        start = time.perf_counter()
        with mount(caches[name]) as tops:
            paths = [f"{tops[n]}/{image}" for n, image in images]
            seconds = timed(lambda: read_files(paths, size))
            whole = time.perf_counter() - start
        return {"reads": len(paths) / seconds, "with the mount": len(paths) / whole}

    contenders = {name: functools.partial(one_pass, name) for name in mounts}
    for make_indexes in contenders.values():
        make_indexes()
    got = bench.compare("a first pass of random reads", contenders, "files a second", rounds=7)

    def ratio(name, other, figure):
        return got[name][figure] / got[other][figure] if other in got else None

    bench.target("stored zip: reads, share of tar's", ratio("stored zip", "tar", "reads"), 0.9)
    # fuse-archive inflates everything into a temporary file as it mounts.
    for peer in ("ratarmount", "fuse-archive"):
        for figure in ("reads", "with the mount"):
            value = ratio("deflated zip", peer, figure)
            bench.target(f"deflated zip: {figure}, times {peer}", value, 1)
