"""A corpus like web text: 256 shards of about 2,000 rows of 2 KB, in each format of rows."""

import gzip
import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SHARDS, WORDS, ROW_GROUP_ROWS = 256, 50_000, 1000
ENDINGS = {"zstd": ".jsonl.zst", "gzip": ".jsonl.gz", "parquet": ".parquet"}


def prose(random, count=12_000_000):
    """Words of about 5 bytes, whose frequencies follow Zipf's law."""
    letters = np.array(list("eeeetttaaaooiinnsshhrrdlcumwfgypbvk"))
    words = ["".join(random.choice(letters, 2 + int(np.log(n + 1) * 0.6))) for n in range(WORDS)]
    weights = 1 / np.arange(1, WORDS + 1)
    return " ".join(words[n] for n in random.choice(WORDS, count, p=weights / weights.sum()))


def shard_rows(random, text, shard):
    sizes = random.lognormal(7.1, 1, random.integers(1500, 2500)).astype(int).clip(50, 200_000)
    starts = random.integers(0, len(text) - sizes)
    return [
        {"id": f"{shard}-{number}", "text": text[start : start + size]}
        for number, (start, size) in enumerate(zip(starts, sizes, strict=True))
    ]


def write(top):
    random = np.random.default_rng(0)
    text, lengths = prose(random), []
    for shard in range(SHARDS):
        rows = shard_rows(random, text, shard)
        lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
        paths = {kind: top / kind / f"{shard:04d}{ending}" for kind, ending in ENDINGS.items()}
        paths["zstd"].write_bytes(pa.Codec("zstd", 3).compress(lines, asbytes=True))
        paths["gzip"].write_bytes(gzip.compress(lines, 1))
        pq.write_table(pa.Table.from_pylist(rows), paths["parquet"], ROW_GROUP_ROWS)
        lengths.append(len(rows))
    for kind, ending in ENDINGS.items():
        names = [f"{shard:04d}{ending}" for shard in range(SHARDS)]
        train = {"filenames": names, "shard_lengths": lengths}
        (top / kind / "_info.json").write_text(json.dumps({"splits": {"train": train}}))


def text(bench):
    """Writes the corpus (1 GB of rows) on first use. It has a directory for each of ENDINGS."""
    top = bench.data / "text"
    if not all((top / kind / "_info.json").exists() for kind in ENDINGS):
        shutil.rmtree(top, ignore_errors=True)
        for kind in ENDINGS:
            (top / kind).mkdir(parents=True)
        write(top)
    return top
