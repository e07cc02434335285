"""torchvision's ImageFolder on by-class/, against the same files extracted."""

import contextlib
import time

import torch
import workload
from harness import timed, warm
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

TRANSFORM = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])


def epoch(dataset):
    loader = DataLoader(dataset, 32, shuffle=True, num_workers=2, multiprocessing_context="fork")
    seen = sum(len(labels) for _, labels in loader)
    assert seen == workload.SHARDS * workload.SAMPLES_PER_SHARD


def run(bench):
    torch.set_num_threads(1)
    photos = workload.photos(bench)
    bench.run("index", photos.manifest)

    def train(mount, below, files):
        """Each round has a new mount, so the kernel knows none of its files."""
        warm(files)
        with mount as top:
            start = time.perf_counter()
            dataset = ImageFolder(top / below, TRANSFORM)
            return {"build": time.perf_counter() - start, "epoch": timed(lambda: epoch(dataset))}

    times = bench.compare(
        "ImageFolder with 2 workers",
        {
            "shardfs": lambda: train(bench.mount(photos.manifest), "by-class/train", photos.shards),
            "extracted": lambda: train(
                contextlib.nullcontext(photos.by_class), "", photos.by_class.glob("*/*")
            ),
        },
    )
    ours, theirs = times["shardfs"], times["extracted"]
    bench.target("ImageFolder: epoch, share of extracted", theirs["epoch"] / ours["epoch"], 0.9)
    slower = ours["build"] / theirs["build"]
    bench.target("ImageFolder: building it, time over extracted", slower, at_most=3)
