"""Making images without a registry. An image's tag is a hash of its inputs, so it is built only once."""

import hashlib
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from e2e.kind.programs import docker, run

SUITE = "bookworm"


def debian(*packages):
    """A minimal Debian with these packages."""
    tag = _tag("debian", SUITE, *packages)
    if not _exists(tag):
        with _folder() as folder:
            run("mmdebstrap", "--variant=minbase", f"--include={','.join(packages)}", SUITE, folder / "root.tar")
            docker("import", folder / "root.tar", tag)
    return tag


def image(name, base, files, *instructions, carrying=()):
    """The base, then `files` (by their paths in the image), then the Dockerfile's instructions.

    The images in `carrying` are saved in it, as /kind/images.tar.
    """
    contents = [f"{path} {_digest(source)}" for path, source in sorted(files.items())]
    tag = _tag(name, base, *contents, *instructions, *carrying)
    if _exists(tag):
        return tag
    with _folder() as folder:
        root = folder / "root"
        root.mkdir()
        for path, source in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / path)
        if carrying:
            (root / "kind").mkdir(exist_ok=True)
            docker("save", "--output", root / "kind/images.tar", *carrying)
        # Docker's classic builder loses an empty first layer.
        copy = "COPY root/ /" if files or carrying else ""
        (folder / "Dockerfile").write_text("\n".join([f"FROM {base}", copy, *instructions]))
        docker("build", "--force-rm", "--network=none", "--tag", tag, folder)
    return tag


def _tag(name, *inputs):
    return f"berth-e2e/{name}:{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"


def _digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _exists(tag):
    return bool(docker("images", "--quiet", tag))


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory(prefix="berth-image-") as name:
        yield Path(name)
