"""The bundle format: a folder of parts, each of JSON and safetensors files under a checksummed manifest."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from ..core.errors import ModelError

FORMAT = 1
PARTS = ("urgency", "dialect")
SHIPPED = Path(__file__).parent / "shipped"
MANIFEST = "manifest.json"

Arrays = dict[str, NDArray[Any]]
T = TypeVar("T")


class Manifest(msgspec.Struct, frozen=True):
    format: int
    files: dict[str, str]
    """The SHA-256 of each file, by its path in the part."""

    def digest(self, prefix: str = "") -> str:
        """One hash for the files whose paths begin with `prefix`."""
        return _short_hash(
            f"{name}={sha}" for name, sha in sorted(self.files.items()) if name.startswith(prefix)
        )


def _short_hash(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]


def _checksums(part: Path) -> dict[str, str]:
    checksums = {}
    for path in sorted(part.rglob("*")):
        if path.suffix in (".json", ".safetensors") and path.name != MANIFEST and path.name[0] != ".":
            with path.open("rb") as file:
                checksums[path.relative_to(part).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise ModelError(f"Cannot read {path}: {error}") from None


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def read_arrays(path: Path) -> Arrays:
    return load_file(path)


def seal(part: Path) -> None:
    """Write the manifest: the last step in making a part."""
    write_json(part / MANIFEST, Manifest(FORMAT, _checksums(part)))


def verify(part: Path) -> Manifest:
    """The part's manifest, if every file is as it was sealed."""
    manifest = read_json(part / MANIFEST, Manifest)
    if manifest.format > FORMAT:
        raise ModelError(f"{part} is in bundle format {manifest.format}; upgrade Tocsin to use it.")
    if wrong := sorted({name for name, _ in manifest.files.items() ^ _checksums(part).items()}):
        raise ModelError(f"The model in {part} is damaged: {', '.join(wrong)} is not as it was built.")
    return manifest


@dataclass(frozen=True)
class Bundle:
    parts: dict[str, Path]
    version: str
    """The hash of all its files."""
    feature_space: str
    """The hash of the urgency model's `encoder/` folder, which retraining never changes."""


def open_bundle(folder: Path | None = None) -> Bundle:
    """Verify the bundle in `folder`. The shipped model supplies a part that it lacks."""
    folder = folder or SHIPPED
    if not any((folder / name).is_dir() for name in PARTS):
        raise ModelError(f"{folder} is not a model bundle: it has no {' or '.join(PARTS)} folder.")
    parts = {name: (folder if (folder / name).is_dir() else SHIPPED) / name for name in PARTS}
    manifests = {name: verify(part) for name, part in parts.items()}
    version = _short_hash(manifest.digest() for manifest in manifests.values())
    return Bundle(parts, version, manifests["urgency"].digest("encoder/"))
