"""What is downloaded from a shard that is one large row group."""

import json
import os
import random
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS, ROW_BYTES, PAGE_BYTES = 20000, 1000, 256 << 10
ENDS = 3 * (64 << 10)  # by which a shard is recognised, in whole blocks


@pytest.fixture
def url(data, tmp_path):
    noise = random.Random(0)
    texts = [noise.randbytes(ROW_BYTES // 2).hex() for _ in range(ROWS)]
    options = {"use_dictionary": False, "data_page_size": PAGE_BYTES, "write_batch_size": 16}
    pq.write_table(pa.table({"n": range(ROWS), "text": texts}), data / "a.parquet", **options)
    control = tmp_path / "server"
    control.mkdir()
    with subprocess.Popen([f"{os.environ['TOOLS']}/fault_server", data, control]) as server:
        while not ((control / "port").exists() and (control / "port").read_text()):
            assert server.poll() is None
            time.sleep(0.05)
        yield f"http://127.0.0.1:{(control / 'port').read_text().strip()}/a.parquet"
        server.terminate()


def downloaded(shardfs, point):
    return json.loads(shardfs("status", point, "--json"))["transfers"]["bytes_downloaded"]


def test_counting_needs_only_the_footer(url, mount, shardfs):
    point = mount(url)
    assert len(os.listdir(point / "by-shard/train/0000")) == ROWS
    assert downloaded(shardfs, point) <= ENDS


def test_a_published_index_has_all_sizes_and_pages(url, data, tmp_path, mount, shardfs):
    published = ["--index-dir", tmp_path / "published"]
    shardfs("index", data, *published, "--cache-dir", tmp_path / "publisher")
    point = mount(url, "--source", "train", *published)
    total = sum(file.stat().st_size for file in (point / "mixed/jsonl").iterdir())
    assert total == sum(len(f'{{"n":{n},"text":""}}\n') + ROW_BYTES for n in range(ROWS))
    assert downloaded(shardfs, point) <= ENDS

    row = json.loads((point / "by-shard/train/0000/0000015000.json").read_bytes())
    assert row["n"] == 15000
    assert downloaded(shardfs, point) <= ENDS + 4 * PAGE_BYTES
