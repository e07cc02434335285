"""conv/ against torchvision and PyTorch."""

import io
import json
import os
import tarfile
from pathlib import Path

import conv_images
import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as functional
from PIL import Image
from torchvision import transforms

PRETRAINED = Path(os.environ.get("PRETRAINED", Path(__file__).parents[3] / "shared/weights"))


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """A shard, and Pillow's view of each image in it."""
    kinds = conv_images.kinds(500, 375)
    kinds["large.jpg"] = conv_images.encode(conv_images.picture(2592, 3888), "JPEG")
    shard = tmp_path_factory.mktemp("images") / "images.tar"
    with tarfile.open(shard, "w") as tar:
        for name, content in kinds.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return shard, {
        f"by-shard/train/0000/{name.split('.')[0]}.npy": Image.open(io.BytesIO(content)).convert(
            "RGB"
        )
        for name, content in kinds.items()
    }


def input_of(image, recipe):
    steps = [
        transforms.Resize(recipe["resize"], transforms.InterpolationMode(recipe["interpolation"])),
        transforms.CenterCrop(recipe["crop"]),
        transforms.ToTensor(),
        transforms.Normalize(recipe["mean"], recipe["std"]),
    ]
    return transforms.Compose(steps)(image)


def output_of(tensor, top, recipe):
    weight, bias = (torch.from_numpy(np.load(top / name)) for name in ("weight.npy", "bias.npy"))
    padded = functional.pad(tensor, recipe["pad_left_right_top_bottom"])
    return functional.relu6(functional.conv2d(padded, weight, bias, recipe["stride"]))


def check_shapes(point, pictures):
    for top in (point / "conv").iterdir():
        recipe = json.loads((top / "recipe.json").read_text())
        assert recipe["resize"] == int(int(top.name.split("-")[2]) / 0.875)
        for path, image in pictures.items():
            tensor = input_of(image, recipe)
            # Equal inputs mean equal 8-bit crops: no two bytes normalise alike.
            np.testing.assert_array_equal(np.load(top / "input" / path), tensor, f"{top}/{path}")
            served = np.load(top / path, mmap_mode="r")
            expected = output_of(tensor, top, recipe)
            np.testing.assert_allclose(served, expected, 0, 1e-4, err_msg=f"{top}/{path}")
    return len(list((point / "conv").iterdir()))


@pytest.mark.parametrize(
    "options", [[], ["--padding", "same"], ["--interpolation", "bicubic"]], ids=" ".join
)
def test_all_shapes(mount, images, options):
    assert check_shapes(mount(images[0], *options), images[1]) == 16


@pytest.mark.skipif(not PRETRAINED.is_dir(), reason="PRETRAINED names no directory of weights")
def test_pretrained_mobilenets(mount, images):
    assert check_shapes(mount(images[0], "--weights", PRETRAINED), images[1]) == 13


def test_same_padding_extends_the_default(mount, images):
    path = "conv/shape-3-224-224-3-32-2-0/by-shard/train/0000/colour.npy"
    same = np.load(mount(images[0], "--padding", "same") / path)
    assert same.shape == (32, 112, 112)
    np.testing.assert_array_equal(same[:, :111, :111], np.load(mount(images[0]) / path))


def test_resnet_stem_from_the_hub(mount, images, tmp_path):
    try:
        file = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except OSError as error:
        pytest.skip(f"the hub is out of reach: {error}")
    model = timm.create_model("resnet18", checkpoint_path=file).eval()
    shape = "shape-3-224-224-7-64-2-3"
    (tmp_path / "shapes.json").write_text(json.dumps([shape]))
    point = mount(
        images[0],
        *("--shapes", tmp_path / "shapes.json", "--weights", file, "--activation", "relu"),
        *("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"),
    )
    top = point / "conv" / shape
    recipe = json.loads((top / "recipe.json").read_text())
    for path, image in images[1].items():
        with torch.inference_mode():
            expected = model.act1(model.bn1(model.conv1(input_of(image, recipe)[None])))[0]
        np.testing.assert_allclose(np.load(top / path), expected, 0, 1e-4, err_msg=path)
