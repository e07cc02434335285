"""Shards on a server, on loopback, and compressed shards."""

import contextlib
import functools
import random
import shutil
import subprocess
import time

import peers
import workload
from harness import read_files, timed, warm

BYTES_A_SECOND = 100_000_000


@contextlib.contextmanager
def server(bench, root):
    """Yields its URL and the directory with its rules and its log."""
    control = bench.fresh("server")
    process = subprocess.Popen([bench.build / "tests/tools/fault_server", root, control])
    try:
        while not (control / "port").exists():
            time.sleep(0.01)
        yield f"http://127.0.0.1:{(control / 'port').read_text().strip()}", control
    finally:
        process.kill()
        process.wait()


def sample_files(top, number):
    stem = f"{top}/by-index/train/{number // 1000:07d}/{number:010d}"
    return [f"{stem}.{field}" for field in ("cls", "jpg", "json")]


def measure_random_samples(bench, mount, log):
    with mount() as point:
        subprocess.run(["ls", "-R", point / "by-shard"], check=True, stdout=subprocess.DEVNULL)
        before = len(log.read_text().splitlines())
        total = workload.SHARDS * workload.SAMPLES_PER_SHARD
        numbers = random.Random(0).sample(range(total), 200)
        size = sum(read_files(sample_files(point, number), threads=1) for number in numbers)
        requests = [line.split() for line in log.read_text().splitlines()[before:]]
    bench.target("remote: requests for a random sample", len(requests) / len(numbers), at_most=1)
    sent = sum(int(request[4]) for request in requests)
    bench.target("remote: bytes sent over the sample's", sent / size, at_most=2)


def compare_in_order(bench, mount, urls, photos, control):
    samples = range(len(urls) * workload.SAMPLES_PER_SHARD)

    def ours():
        warm(photos.shards)
        with mount() as point:
            paths = [path for number in samples for path in sample_files(point, number)]
            return timed(lambda: read_files(paths, threads=1))

    def curl():
        warm(photos.shards)
        command = ["curl", "-sf", "--noproxy", "*", *urls]
        return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    for delay in (0, 20):
        (control / "rules").write_text(f"rate={BYTES_A_SECOND} delay={delay}")
        title = f"remote: {len(urls)} shards in order, {delay} ms a request"
        times = bench.compare(title, {"shardfs": ours, "curl": curl})
        bench.target(f"{title}, times curl", times["curl"] / times["shardfs"], 1)


def compare_gzip(bench, photos):
    """The cache of unpacked blocks is off, so that every read starts from a seek point."""
    shard = bench.fresh("gzip") / "0.tar.gz"
    with open(shard, "wb") as packed:
        subprocess.run(["gzip", "-c", photos.shards[0]], stdout=packed, check=True)
    names = sorted(path.name for path in (photos.extracted / "0000").glob("*.jpg"))
    names = random.Random(0).sample(names, 300)

    @contextlib.contextmanager
    def ours(cache):
        with bench.mount(shard, "--cache-size", "0", cache=cache) as point:
            yield [point / "by-shard/train/0000"]

    mounts = {"shardfs": ours}
    if shutil.which("ratarmount"):
        mounts["ratarmount"] = functools.partial(peers.ratarmount, bench, [shard])

    def rate(mount, cache):
        warm([shard])
        with mount(cache) as (top,):
            return len(names) / timed(lambda: read_files([top / name for name in names]))

    contenders = {
        name: functools.partial(rate, mount, bench.fresh(f"gzip-{name}"))
        for name, mount in mounts.items()
    }
    for build_index in contenders.values():
        build_index()
    rates = bench.compare("random reads from a .tar.gz, indexed", contenders, "files a second")
    ratio = rates["shardfs"] / rates["ratarmount"] if "ratarmount" in rates else None
    bench.target("gzip: random reads, times ratarmount", ratio, 1)


def run(bench):
    photos = workload.photos(bench)
    indexes = bench.fresh("published")
    bench.run("index", photos.manifest, "--index-dir", indexes)
    with server(bench, photos.manifest.parent) as (url, control):

        def mount():
            cache = bench.fresh("node")
            return bench.mount(f"{url}/_info.json", "--index-dir", indexes, cache=cache)

        measure_random_samples(bench, mount, control / "log")
        urls = [f"{url}/{shard.name}" for shard in photos.shards[:3]]
        compare_in_order(bench, mount, urls, photos, control)
    compare_gzip(bench, photos)
