"""Other loaders on the corpus. Each runs as a program, since they need different environments.

train_peers.py write-mds ZSTD_DIRECTORY OUT
train_peers.py mosaic|datasets SERVER_URL SCRATCH ROWS WINDOW    prints rows a second
"""

import itertools
import json
import os
import sys
import time
import urllib.request
from pathlib import Path

MOST_SECONDS = 30


def write_mds(source, out):
    import pyarrow as pa
    from streaming import MDSWriter

    columns = {"id": "str", "text": "str"}
    with MDSWriter(out=out, columns=columns, compression="zstd:3", size_limit=1 << 24) as writer:
        for shard in sorted(Path(source).glob("*.zst")):
            for line in pa.input_stream(shard).read().splitlines():
                writer.write(json.loads(line))


def mosaic(url, scratch, window):
    """It reads no plain HTTP, so the server stands in for S3."""
    os.environ.update(S3_ENDPOINT_URL=url, AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_ACCESS_KEY_ID="bench", AWS_SECRET_ACCESS_KEY="bench")
    from streaming import StreamingDataset

    return lambda: StreamingDataset(
        remote="s3://text/mds",
        local=scratch,
        batch_size=64,
        predownload=window,
        num_canonical_nodes=1,
        shuffle=True,
        shuffle_algo="py1e",
        shuffle_block_size=window,
    )


def hugging_face(url, scratch, window):
    """The Hub's address leads to the server too, but not to the shards, which are plain URLs."""
    os.environ.update(HF_HOME=scratch, HF_ENDPOINT=f"{url}/hub", HF_UPDATE_DOWNLOAD_COUNTS="0")
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")
    from datasets import load_dataset

    with urllib.request.urlopen(f"{url}/text/zstd/_info.json") as manifest:
        names = json.load(manifest)["splits"]["train"]["filenames"]
    files = [f"{url}/text/zstd/{name}" for name in names]
    rows = load_dataset("json", data_files=files, split="train", streaming=True)
    return lambda: rows.shuffle(seed=1, buffer_size=window)


def main(name, url, scratch, rows, window):
    make = {"mosaic": mosaic, "datasets": hugging_face}[name](url, scratch, int(window))
    start = time.perf_counter()
    count = 0
    for row in itertools.islice(make(), int(rows)):
        count += bool(row["text"])
        if time.perf_counter() - start > MOST_SECONDS:
            break
    print(count / (time.perf_counter() - start))


if __name__ == "__main__":
    if sys.argv[1] == "write-mds":
        write_mds(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
