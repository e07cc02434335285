"""The dataset that benchmarks share: 8 shards like ImageNet's, and the same files extracted."""

import io
import json
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

SHARDS, SAMPLES_PER_SHARD, CLASSES, PICTURES = 8, 1251, 1000, 200


@dataclass
class Workload:
    manifest: Path
    shards: list  # tars with the fields cls, jpg and json
    extracted: Path  # laid out as by-shard/train
    by_class: Path  # laid out as by-class/train


def photo(random):
    """A 500x375 JPEG of about 110 KB, with a photograph's fall-off of detail."""
    rows, columns = np.meshgrid(np.fft.fftfreq(375), np.fft.rfftfreq(500), indexing="ij")
    falloff = 1 / np.maximum(np.hypot(rows, columns), 1 / 250) ** 1.15
    planes = np.fft.irfft2(np.fft.rfft2(random.normal(size=(4, 375, 500))) * falloff, (375, 500))
    planes /= planes.std(axis=(1, 2), keepdims=True)
    pixels = np.clip(120 + 48 * planes[0] + 14 * planes[1:], 0, 255).astype(np.uint8)
    out = io.BytesIO()
    Image.fromarray(pixels.transpose(1, 2, 0)).save(out, "JPEG", quality=92)
    return out.getvalue()


def add_member(tar, name, content):
    member = tarfile.TarInfo(name)
    # A fractional time gives every member a pax header, as webdataset's writer does.
    member.size, member.mtime = len(content), 1700000000.5
    tar.addfile(member, io.BytesIO(content))


def write(workload):
    random = np.random.default_rng(0)
    pictures = [photo(random) for _ in range(PICTURES)]
    labels = random.permutation(SHARDS * SAMPLES_PER_SHARD) % CLASSES
    for position, shard in enumerate(workload.shards):
        directory = workload.extracted / f"{position:04d}"
        directory.mkdir(parents=True)
        with tarfile.open(shard, "w", format=tarfile.PAX_FORMAT) as tar:
            for number in range(position * SAMPLES_PER_SHARD, (position + 1) * SAMPLES_PER_SHARD):
                label, picture = int(labels[number]), pictures[number % PICTURES]
                key = f"n{1440764 + label * 1009:08d}_{number + 10000}"
                # A comment after the JFIF segment makes each image's bytes its own.
                image = picture[:20] + b"\xff\xfe\x00\x11" + key.encode() + picture[20:]
                about = {"label": label, "width": 500, "height": 375, "filename": f"{key}.JPEG"}
                fields = {"cls": b"%d" % label, "jpg": image, "json": json.dumps(about).encode()}
                for field, content in fields.items():
                    add_member(tar, f"{key}.{field}", content)
                    (directory / f"{key}.{field}").write_bytes(content)
                folder = workload.by_class / f"{label:04d}"
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{key}.jpg").hardlink_to(directory / f"{key}.jpg")
    train = {
        "name": "train",
        "filenames": [shard.name for shard in workload.shards],
        "shard_lengths": [SAMPLES_PER_SHARD] * SHARDS,
        "num_samples": SAMPLES_PER_SHARD * SHARDS,
    }
    workload.manifest.write_text(json.dumps({"name": "photos", "splits": {"train": train}}))


def photos(bench):
    """Writes the dataset (2.3 GB) on first use."""
    top = bench.data / "photos"
    workload = Workload(
        top / "shards/_info.json",
        [top / f"shards/photos-train-{position:04d}.tar" for position in range(SHARDS)],
        top / "extracted",
        top / "by-class",
    )
    if not workload.manifest.exists():
        shutil.rmtree(top, ignore_errors=True)
        workload.manifest.parent.mkdir(parents=True)
        write(workload)
    return workload
