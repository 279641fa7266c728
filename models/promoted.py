"""This machine's copies of the bundles that the trainer has promoted.

A promotion travels as an archive of the files in which it differs from its base: the shipped part, or one of
`model.bundle`. It is unpacked over a copy of the base, and used only if the whole has the published digest.
"""

import io
import logging
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from ..core import metrics
from ..core.errors import ModelError, StorageError
from ..core.retraining import Promotion, Published
from ..core.settings import Settings
from .bundle import MANIFEST, PARTS, SHIPPED, Bundle, Manifest, open_bundle, read_json, verify

log = logging.getLogger(__name__)

# A process that loaded an earlier copy may not have read all its files yet, so the latest few stay.
_COPIES_KEPT, _LITTER_SECONDS = 4, 3600


def digest(part: Path) -> str:
    """As its manifest has it, unverified."""
    return read_json(part / MANIFEST, Manifest).digest()


def copy_part(part: Path, into: Path) -> None:
    """Writable, though the installed files may not be."""
    for name in (MANIFEST, *read_json(part / MANIFEST, Manifest).files):
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(part / name, into / name)


def pack(part: Path, base: Path) -> bytes:
    changed = dict(verify(part).files.items() - verify(base).files.items())
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name in (MANIFEST, *sorted(changed)):
            archive.writestr(name, (part / name).read_bytes())
    return buffer.getvalue()


class _Damaged(ModelError):
    def __init__(self, promotion: Promotion) -> None:
        super().__init__("Its files are not as they were published.")
        self.promotion = promotion


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._root = settings, settings.home / "models"
        own = settings.model.bundle or SHIPPED
        self.bases = {name: (own if (own / name).is_dir() else SHIPPED) / name for name in PARTS}
        self.pinned = settings.model.bundle is not None and not settings.retrain.own_bundle
        self.live: dict[str, Promotion] = {}
        """By model, as `follow` last left it."""
        self._refused: set[int] = set()

    def noted(self) -> Path | None:
        """The copy that `follow` last chose here. An upgrade that ships another model starts with none."""
        if self.pinned or not self._root.is_dir():
            return None
        try:
            return self._root / self._note().read_text()
        except (OSError, UnicodeDecodeError):
            return None

    def serving(self) -> Bundle:
        if folder := self.noted():
            try:
                return open_bundle(folder)
            except ModelError as error:
                log.warning("%s Using the model that it was made from; `tocsin models` mends it.", error)
        return open_bundle(self._settings.model.bundle)

    def usable(self, promotions: Iterable[Promotion]) -> list[Promotion]:
        """Those that stand, and were made from this machine's bases."""
        standing = [] if self.pinned else [each for each in promotions if not each.undone_at]
        bases = {name: digest(part) for name, part in self.bases.items()} if standing else {}
        return [each for each in standing if bases.get(each.model) == each.base]

    def wanted(self, promotions: Iterable[Promotion]) -> dict[str, Promotion]:
        """For each model, the newest that has not been refused."""
        return {each.model: each for each in self.usable(promotions)[::-1] if each.id not in self._refused}

    def follow(self, published: Published, try_out: Callable[[Bundle], object] = bool) -> Bundle:
        """Fetch what should serve, and note it for `load`.

        A promotion that is damaged, or for which `try_out` raises `ModelError`, is refused, and the one
        before it stands in.
        """
        promotions = published.promotions()
        while True:
            wanted = self.wanted(promotions)
            try:
                folder = self._fetch(wanted, published) if wanted else None
                bundle = open_bundle(folder or self._settings.model.bundle)
                try_out(bundle)
                self._point(folder)
            except ModelError as error:
                new = [each for each in wanted.values() if each not in self.live.values()]
                if not (isinstance(error, _Damaged) or new):
                    raise
                fault = error.promotion if isinstance(error, _Damaged) else max(new, key=lambda p: p.id)
                self._refused.add(fault.id)
                metrics.MODEL_ERRORS.inc()
                log.error("Refused the %s model of bundle %s. %s", fault.model, fault.version, error)
            except OSError as error:
                raise StorageError(f"Cannot keep a model in {self._root}: {error.strerror}.") from None
            else:
                self.live = wanted
                return bundle

    def _note(self) -> Path:
        return self._root / f"{'-'.join(map(digest, self.bases.values()))}.serving"

    def _fetch(self, wanted: dict[str, Promotion], published: Published) -> Path:
        names = (wanted[name].digest if name in wanted else digest(self.bases[name]) for name in PARTS)
        folder = self._settings.folder("models") / "-".join(names)
        if _sound(folder):
            return folder
        with TemporaryDirectory(dir=self._root, prefix=".fetching-") as scratch:
            draft = Path(scratch, "new")
            for name, base in self.bases.items():
                copy_part(base, draft / name)
            for name, promotion in wanted.items():
                _unpack(published.archive(promotion), promotion, draft / name)
            # Another process on this machine may be doing the same, and either copy will do.
            if not _sound(folder):
                with suppress(FileNotFoundError):
                    folder.rename(Path(scratch, "damaged"))
                try:
                    draft.rename(folder)
                except OSError:
                    if not folder.is_dir():
                        raise
        return folder

    def _point(self, folder: Path | None) -> None:
        if self.pinned or folder == self.noted():
            return
        if folder is None:
            self._note().unlink(missing_ok=True)
            return
        with TemporaryDirectory(dir=self._root, prefix=".noting-") as scratch:
            Path(scratch, "note").write_text(folder.name)
            Path(scratch, "note").replace(self._note())
        os.utime(folder)
        with suppress(OSError):  # as when another process is tidying too
            ages = {
                path: time.time() - path.stat().st_mtime for path in self._root.iterdir() if path.is_dir()
            }
            for path in sorted(ages, key=ages.__getitem__)[_COPIES_KEPT:]:
                if ages[path] > _LITTER_SECONDS:
                    shutil.rmtree(path)


def _sound(folder: Path) -> bool:
    try:
        return "-".join(verify(folder / name).digest() for name in PARTS) == folder.name
    except ModelError:
        return False


def _unpack(archive: bytes, promotion: Promotion, part: Path) -> None:
    try:
        with ZipFile(io.BytesIO(archive)) as files:
            files.extractall(part)
        if verify(part).digest() == promotion.digest:
            return
    except (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, ModelError):
        pass
    raise _Damaged(promotion)
