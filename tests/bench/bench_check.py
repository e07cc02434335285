"""shardfs check against tar and a Python decode loop, and its memory at ImageNet's size."""

import importlib.util
import io
import json
import multiprocessing
import subprocess

import imagenet
from harness import timed, warm
from PIL import Image
from workload import SAMPLES_PER_SHARD, SHARDS, photos


def check(bench, dataset, *options):
    """Seconds for a check that starts with no index."""
    cache = bench.fresh("check-cache")
    return timed(lambda: bench.run("check", dataset, "--strict", *options, cache=cache))


def list_with_tar(shards):
    for shard in shards:
        subprocess.run(["tar", "tf", shard], stdout=subprocess.DEVNULL, check=True)


def decode_shards(shards):
    import webdataset

    count = 0
    for sample in webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False):
        Image.open(io.BytesIO(sample["jpg"])).load()
        json.loads(sample["json"])
        count += 1
    return count


def decode_loop(pool, shards):
    counts = pool.map(decode_shards, [shards[0::2], shards[1::2]])
    assert sum(counts) == SHARDS * SAMPLES_PER_SHARD


def compare_speed(bench):
    workload = photos(bench)

    def warmed(work):
        def contender():
            warm(workload.shards)
            return work()

        return contender

    quick = bench.compare(
        "check with no index",
        {
            "shardfs check": warmed(lambda: check(bench, workload.manifest)),
            "tar tf": warmed(lambda: timed(lambda: list_with_tar(workload.shards))),
        },
    )
    bench.target("check: time over tar tf's", quick["shardfs check"] / quick["tar tf"], at_most=1)

    ratio = None
    if importlib.util.find_spec("webdataset"):
        # Started, and its imports done, outside the timing.
        importlib.import_module("webdataset")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            deep = bench.compare(
                "check --deep",
                {
                    "shardfs": warmed(lambda: check(bench, workload.manifest, "--deep")),
                    "webdataset and Pillow": warmed(
                        lambda: timed(lambda: decode_loop(pool, workload.shards))
                    ),
                },
                rounds=3,
            )
        ratio = deep["webdataset and Pillow"] / deep["shardfs"]
    bench.target("check --deep: speed over webdataset and Pillow's", ratio, at_least=2)


def measure_memory(bench):
    directory = imagenet.shards(bench)
    cache, peak = bench.fresh("check-cache"), bench.scratch / "peak"
    print("\ncheck at ImageNet's size (peak resident memory, mapped indexes included)")
    peaks = []
    for title, options, is_clean in [
        ("no index", [], True),
        ("indexes cached", [], True),
        ("--deep", ["--deep"], True),
        ("--deep, all but 0.1% flagged", ["--deep", "--classes", "1"], False),
    ]:
        command = [bench.tools / "check_peak", peak, bench.shardfs, "check", directory, *options]
        done = subprocess.run([*command, "--cache-dir", cache], capture_output=True, text=True)
        verdict = done.stdout.splitlines()[-1]
        assert verdict.startswith("Passed: 0 errors, 0 warnings" if is_clean else "Failed"), verdict
        kilobytes, seconds = map(float, peak.read_text().split())
        peaks.append(kilobytes * 1024 / 1e6)
        print(f"  {title:32} {peaks[-1]:.0f} MB  {seconds:.1f} s  {verdict}", flush=True)
    bench.target("check: peak MB at 1.33 million samples", max(peaks), at_most=256)


def run(bench):
    compare_speed(bench)
    measure_memory(bench)
