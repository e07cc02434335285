"""shardfs check against tar and a Python decode loop, and its memory at ImageNet's size."""

import importlib.util
import io
import json
import multiprocessing
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import timed, warm
from PIL import Image
from workload import SAMPLES_PER_SHARD, SHARDS, photos

IMAGENET = Path(__file__).parent.parent / "data/_info.json"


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


def member_template(name, content):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    return member.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % 512)


def write_imagenet(directory):
    """ImageNet's 1,088 shards with their counts: cls, a tiny jpg and json (4 GB)."""
    out = io.BytesIO()
    Image.new("L", (8, 8)).save(out, "JPEG")
    picture = out.getvalue()
    blank = "@" * 15
    template = b"".join(
        member_template(f"{blank}.{field}", content)
        for field, content in {
            "cls": b"###",
            "jpg": picture[:20] + b"\xff\xfe\x00\x11" + blank.encode() + picture[20:],
            "json": b'{"label": "###"}',
        }.items()
    )
    assert len(template) == 3 * 1024
    sums = [(at + 148, int(template[at + 148 : at + 154], 8)) for at in (0, 1024, 2048)]

    number = 0
    for split in json.loads(IMAGENET.read_text())["splits"].values():
        for name, length in zip(split["filenames"], split["shard_lengths"], strict=True):
            with open(directory / name, "wb") as shard:
                for _ in range(length):
                    label, key = b"%03d" % (number % 1000), b"n%014d" % number
                    sample = bytearray(template.replace(blank.encode(), key).replace(b"###", label))
                    for at, checksum in sums:
                        sample[at : at + 6] = b"%06o" % (checksum + sum(key) - 15 * ord("@"))
                    shard.write(sample)
                    number += 1
                shard.write(bytes(1024))
    shutil.copy(IMAGENET, directory)
    return number


def measure_memory(bench):
    directory = bench.fresh("imagenet")
    samples = write_imagenet(directory)
    cache, peak = bench.fresh("check-cache"), bench.scratch / "peak"
    print(f"\ncheck at {samples:,} samples (peak resident memory, mapped indexes included)")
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
    shutil.rmtree(directory)
    bench.target("check: peak MB at 1.33 million samples", max(peaks), at_most=256)


def run(bench):
    compare_speed(bench)
    measure_memory(bench)
