"""check --deep on text, against a Python loop that parses and hashes the same rows."""

import io
import json
import multiprocessing
import shutil

import corpus
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from harness import timed, warm

SHARDS, ROWS = 16, 10_000
ENDINGS = {"JSONL": "jsonl", "zstd": "jsonl.zst", "Parquet": "parquet", "Arrow": "arrow"}


def documents(random, text, shard):
    """Rows of about 2 KB as a crawl has them, with line ends, quotes and metadata."""
    sizes = random.lognormal(7.1, 1, ROWS).astype(int).clip(50, 200_000)
    starts = random.integers(0, len(text) - sizes)
    return [
        {
            "text": f"Page {shard}-{number}\n{text[start : start + size]}",
            "id": f"{shard}-{number}",
            "url": f"https://example.org/{start}",
            "language": "en",
            "score": float(size) / 1000,
        }
        for number, (start, size) in enumerate(zip(starts, sizes, strict=True))
    ]


def write(top):
    random = np.random.default_rng(0)
    text = corpus.prose(random, 1_000_000)
    text = text.replace("a t", "a.\nT").replace("y e", "y’ e").replace("k s", 'k "s')
    for shard in range(SHARDS):
        rows = documents(random, text, shard)
        paths = {kind: top / kind / f"{shard:02d}.{ending}" for kind, ending in ENDINGS.items()}
        lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        paths["JSONL"].write_bytes(lines)
        paths["zstd"].write_bytes(pa.Codec("zstd", 3).compress(lines, asbytes=True))
        table = pa.Table.from_pylist(rows)
        pq.write_table(table, paths["Parquet"], 1000)
        with pa.ipc.new_stream(paths["Arrow"], table.schema) as writer:
            writer.write_table(table, 1000)


def corpus_in_each_format(bench):
    top = bench.data / "check-text"
    if not (top / "done").exists():
        shutil.rmtree(top, ignore_errors=True)
        for kind in ENDINGS:
            (top / kind).mkdir(parents=True)
        write(top)
        (top / "done").touch()
    return top


def read_rows(path):
    if path.suffix == ".parquet":
        for batch in pq.ParquetFile(path).iter_batches(1000, use_threads=False):
            yield from batch.to_pylist()
    elif path.suffix == ".arrow":
        for batch in pa.ipc.open_stream(path):
            yield from batch.to_pylist()
    else:
        with io.BufferedReader(pa.input_stream(path), 1 << 20) as lines:
            yield from map(json.loads, lines)


def hash_texts(paths):
    rows = (row for path in paths for row in read_rows(path))
    return [xxhash.xxh3_128_digest(row["text"].encode()) for row in rows]


def python_loop(pool, shards):
    first, second = pool.map(hash_texts, [shards[0::2], shards[1::2]])
    assert len({*first, *second}) == SHARDS * ROWS


def compare(bench, pool, directory):
    shards = sorted(directory.iterdir())
    warm(shards)

    def check():
        cache = bench.fresh("text-cache")
        return timed(lambda: bench.run("check", directory, "--deep", "--strict", cache=cache))

    seconds = bench.compare(
        f"check --deep with no index, on {SHARDS * ROWS:,} rows of {directory.name}",
        {"shardfs": check, "Python": lambda: timed(lambda: python_loop(pool, shards))},
    )
    return seconds["Python"] / seconds["shardfs"]


def run(bench):
    top = corpus_in_each_format(bench)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        python_loop(pool, sorted((top / "Arrow").iterdir()))  # its imports are not timed
        for kind in ENDINGS:
            ratio = compare(bench, pool, top / kind)
            bench.target(f"check --deep on {kind}: speed over Python's", ratio, at_least=3)
