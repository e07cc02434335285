"""mount --kernel beside the ordinary mount and extracted files, and its image of ImageNet."""

import contextlib
import functools
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import imagenet
import torch
import workload
from bench_copies import cached_bytes
from bench_loader import TRANSFORM, epoch
from harness import ROUNDS, evict, timed, warm
from torchvision.datasets import ImageFolder

HERE = Path(__file__).parent
IMAGES_PER_CLASS = 1300
FEW_ROUNDS = min(ROUNDS, 3)


class Photos:
    """The shared photos, dealt at random into classes of ImageNet's size by a table of labels."""

    def __init__(self, bench):
        self.bench, photos = bench, workload.photos(bench)
        self.shards, self.extracted = photos.shards, bench.fresh("large-classes")
        images = sorted(photos.extracted.glob("*/*.jpg"))
        random.Random(0).shuffle(images)
        self.names, rows = [], ["key,label"]
        for number, image in enumerate(images):
            label = number // IMAGES_PER_CLASS
            self.names.append(f"{label:04d}/{image.name}")
            rows.append(f"{image.stem},{label}")
            (self.extracted / f"{label:04d}").mkdir(exist_ok=True)
            (self.extracted / self.names[-1]).hardlink_to(image)
        random.Random(1).shuffle(self.names)
        self.size = sum(image.stat().st_size for image in images)
        table = bench.scratch / "labels.csv"
        table.write_text("\n".join(rows))
        self.words = [photos.manifest, "--label", f"file:{table}"]

    @contextlib.contextmanager
    def classes(self, kind, prepare):
        """The directory of classes, newly mounted, once `prepare` has set the page cache."""
        if kind == "extracted":
            prepare(self.extracted / name for name in self.names)
            yield self.extracted
            return
        prepare(self.shards)
        with self.bench.mount(*self.words, *(["--kernel"] if kind == "kernel" else [])) as point:
            yield point / "by-class/train"


def readers(bench):
    newest = Path(os.environ.get("NEWEST_PYENV", bench.build / "newest-python"))
    subprocess.run([HERE.parent / "conda.sh", newest, HERE / "newest-python.txt"], check=True)
    script = HERE / "read_pass.py"
    return {
        "C": [bench.tools / "read_pass"],
        "Python 3.12": [sys.executable, "-B", script],
        "Python 3.14": [newest / "bin/python", "-B", script],
    }


def compare_passes(bench, photos):
    def passes(kind, prepare, reader):
        with photos.classes(kind, prepare) as top:
            paths = [f"{top}/{name}" for name in photos.names]
            got = {}
            for figure in ("first", "second") if prepare is warm else ("first",):
                said = subprocess.check_output([*reader, "2"], input="\n".join(paths), text=True)
                assert int(said.split()[1]) == photos.size
                got[figure] = len(paths) / float(said.split()[0])
            if prepare is evict and kind == "kernel":
                got["copies"] = cached_bytes([*photos.shards, *paths]) / photos.size
            return got

    def compare(title, kinds, prepare, reader):
        contenders = {kind: functools.partial(passes, kind, prepare, reader) for kind in kinds}
        return bench.compare(
            title, contenders, "files a second", ROUNDS if prepare is warm else FEW_ROUNDS
        )

    for name, reader in readers(bench).items():
        got = compare(f"kernel: passes, {name}", ("extracted", "FUSE", "kernel"), warm, reader)
        ratio = got["kernel"]["first"] / got["FUSE"]["first"]
        bench.target(f"kernel: first pass over FUSE, {name}", ratio, 1.7)
        got = compare(f"kernel: from a cold disk, {name}", ("extracted", "kernel"), evict, reader)
        ratio = got["kernel"]["first"] / got["extracted"]["first"]
        bench.target(f"kernel: from a cold disk, share of extracted, {name}", ratio, 0.8)
        copies = got["kernel"]["copies"]
        bench.target(f"kernel: copies in the page cache, {name}", copies, at_most=1.2)


def compare_loader(bench, photos):
    torch.set_num_threads(1)

    def build(kind):
        with photos.classes(kind, lambda paths: None) as top:
            return timed(lambda: ImageFolder(top, TRANSFORM))

    def train(kind):
        with photos.classes(kind, warm) as top:
            dataset = ImageFolder(top, TRANSFORM)
            return timed(lambda: epoch(dataset))

    def compare(title, work, rounds):
        contenders = {kind: functools.partial(work, kind) for kind in ("extracted", "kernel")}
        times = bench.compare(title, contenders, rounds=rounds)
        return times["kernel"] / times["extracted"]

    slower = compare("kernel: an ImageFolder epoch with 2 workers", train, FEW_ROUNDS)
    bench.target("kernel: ImageFolder epoch, share of extracted", 1 / slower, 0.97)
    warm(photos.shards)
    slower = compare("kernel: building ImageFolder", build, 3 * ROUNDS)
    bench.target("kernel: building ImageFolder, time over extracted", slower, at_most=1.3)


def compare_imagenet(bench):
    shards, cache = imagenet.shards(bench), bench.scratch / "imagenet-cache"

    def index():
        shutil.rmtree(cache, ignore_errors=True)
        warm(shards.glob("*.tar"))
        return {"s": timed(lambda: bench.run("index", shards, cache=cache))}

    def mount(*views, reuses=False):
        if not reuses:
            shutil.rmtree(cache / "kernel", ignore_errors=True)
        start = time.perf_counter()
        with bench.mount(shards, "--kernel", *views, cache=cache) as point:
            seconds = time.perf_counter() - start
            images = sum(len(files) for _, _, files in os.walk(point / "by-class"))
        size = sum(image.stat().st_size for image in (cache / "kernel").iterdir())
        return {"s": seconds, "images": images, "bytes an image": size / images}

    by_class = functools.partial(mount, "--views", "by-class")
    contenders = {"indexing": index, "by-class": by_class}
    got = bench.compare("kernel: all of ImageNet", contenders, rounds=FEW_ROUNDS)
    slower = got["by-class"]["s"] / got["indexing"]["s"]
    bench.target("kernel: ImageNet's by-class, time over indexing", slower, at_most=1)
    size = got["by-class"]["bytes an image"]
    bench.target("kernel: ImageNet's by-class, bytes an image", size, at_most=150)
    contenders = {"written": mount, "reused": functools.partial(mount, reuses=True)}
    bench.compare("kernel: all of ImageNet, with every view", contenders, rounds=1)


def run(bench):
    photos = Photos(bench)
    try:
        with photos.classes("kernel", warm):
            pass
    except subprocess.CalledProcessError as refusal:
        bench.target(f"kernel: {refusal.stderr.decode().strip()}", None, 1)
        return
    compare_passes(bench, photos)
    compare_loader(bench, photos)
    compare_imagenet(bench)
