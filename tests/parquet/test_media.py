"""Media columns as files."""

import os
import random

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from image_files import LAYOUTS, labelled, picture
from judge import rows_of
from torchvision.datasets import ImageFolder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_image_and_label(data, tmp_path, mount, shardfs, layout):
    noise = random.Random(layout)
    images = [picture(n, noise.choice([1, 40, 200, 600])) for n in range(40)]
    images += [images[3], images[0] + bytes(1_500_000), picture(1, 30, "PNG")]
    labels = [noise.randrange(3) for _ in images]
    pq.write_table(labelled(images, labels), data / "a.parquet", **LAYOUTS[layout])
    rows = rows_of(data / "a.parquet")
    published = ["--index-dir", tmp_path / "published"]
    shardfs("index", data, *published, "--cache-dir", tmp_path / "publisher")
    for options in (published, []):
        point = mount(data, *options)
        for n in noise.sample(range(len(images)), len(images)):
            name = f"{n:010}.{'png' if n == 42 else 'jpg'}"
            assert (point / f"by-class/train/{labels[n]:04}" / name).read_bytes() == images[n]
            stem = point / "by-index/train/0000000" / name
            assert stem.with_suffix(".cls").read_text() == str(labels[n])
            assert stem.with_suffix(".json").read_text() == rows[n]
        assert len(os.listdir(point / "by-shard/train/0000")) == 3 * len(images)


def test_image_folder_on_what_datasets_writes(data, mount):
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["cat", "dog"])}
    columns = {
        "image": [{"bytes": picture(n, 20), "path": None} for n in range(12)],
        "label": [n % 2 for n in range(12)],
    }
    written = datasets.Dataset.from_dict(columns, datasets.Features(features))
    written.to_parquet(data / "train-00000-of-00001.parquet")
    folder = ImageFolder(mount(data) / "by-class/train")
    expected = sorted(written, key=lambda row: row["label"])
    for (image, label), row in zip(folder, expected, strict=True):
        assert label == row["label"]
        assert np.array_equal(image, row["image"])
