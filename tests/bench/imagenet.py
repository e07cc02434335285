"""ImageNet's manifest with shards of tiny images, for measuring at its scale."""

import io
import json
import shutil
import tarfile
from pathlib import Path

from PIL import Image

MANIFEST = Path(__file__).parent.parent / "data/_info.json"


def member_template(name, content):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    return member.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % 512)


def write(directory):
    """ImageNet's 1,088 shards with their counts: cls, a tiny jpg and json (4 GB)."""
    out = io.BytesIO()
    Image.new("L", (8, 8)).save(out, "JPEG")
    picture = out.getvalue()
    blank = "@" * 15
    template = b"".join(
        member_template(f"{blank}.{field}", content)
        for field, content in {
            "cls": b"###",
            "jpg": picture[:20] + b"\xff\xfe\x00\x11" + blank.encode() + picture[20:],
            "json": b'{"label": "###"}',
        }.items()
    )
    assert len(template) == 3 * 1024
    sums = [(at + 148, int(template[at + 148 : at + 154], 8)) for at in (0, 1024, 2048)]

    number = 0
    for split in json.loads(MANIFEST.read_text())["splits"].values():
        for name, length in zip(split["filenames"], split["shard_lengths"], strict=True):
            with open(directory / name, "wb") as shard:
                for _ in range(length):
                    label, key = b"%03d" % (number % 1000), b"n%014d" % number
                    sample = bytearray(template.replace(blank.encode(), key).replace(b"###", label))
                    for at, checksum in sums:
                        sample[at : at + 6] = b"%06o" % (checksum + sum(key) - 15 * ord("@"))
                    shard.write(sample)
                    number += 1
                shard.write(bytes(1024))
    shutil.copy(MANIFEST, directory)


def shards(bench):
    """Their directory, which lasts until the end of the run."""
    directory = bench.scratch / "imagenet"
    if not directory.exists():
        if shutil.disk_usage(bench.build).free < 6e9:
            raise SystemExit(f"{bench.build} needs 6 GB free for shards at ImageNet's scale")
        write(bench.fresh(directory.name))
    return directory
