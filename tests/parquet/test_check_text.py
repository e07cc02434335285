"""check --deep finds each fault of text in Parquet and Arrow as it does in JSON Lines."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image


def write(path, rows):
    table = pa.Table.from_pylist(rows)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=7)
    elif path.suffix == ".arrow":
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, 7)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def rows_of(name, count=20):
    return [{"id": n, "text": f'{name}\n"é😀" {n}'} for n in range(count)]


def findings(shardfs, *words):
    report = json.loads(shardfs("check", *words, "--deep", "--json"))
    return [(one["kind"], one["index_path"]) for one in report["findings"]]


FAULTS = {
    "clean": ({"id": 0, "text": "new"}, None),
    "no column": ({"id": 0}, "missing_column"),
    "empty": ({"id": 0, "text": ""}, "empty_text"),
    "null": ({"id": 0, "text": None}, "empty_text"),
    "repeated": (rows_of("held out")[15], "repeated_text"),
    "shared": (rows_of("train")[15], "shared_text"),
}


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "arrow"])
@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_found_alone(data, shardfs, ending, fault):
    row, kind = FAULTS[fault]
    write(data / f"train-0.{ending}", rows_of("train"))
    write(data / f"validation-0.{ending}", rows_of("held out"))
    write(data / f"validation-1.{ending}", [row])
    expected = [(kind, "by-index/validation/0000000/0000000020.json")] if kind else []
    assert findings(shardfs, data) == expected


def test_sources_of_three_formats(data, shardfs):
    mix = []
    for ending in ["jsonl", "parquet", "arrow"]:
        write(data / f"a.{ending}", rows_of(ending) + rows_of("all", 1))
        mix += ["--source", data / f"a.{ending}"]
    assert findings(shardfs, *mix) == [("shared_text", None)] * 2
    write(data / "a.arrow", [{"id": 0, "content": "other"}])
    assert findings(shardfs, *mix) == [("shared_text", None), ("mixed_fields", None)]


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_captions_may_repeat(data, shardfs, ending):
    rows = []
    for shade in range(2):
        Image.new("L", (8, 8), shade).save(image := io.BytesIO(), "PNG")
        rows.append({"image": {"bytes": image.getvalue(), "path": "a.png"}, "text": "a square"})
    write(data / f"a.{ending}", rows)
    assert findings(shardfs, data) == []
    assert [kind for kind, _ in findings(shardfs, data, "--text", "text")] == ["repeated_text"]
