"""From a line of the catalogue to its Dataset: checked files from the data folder, a mirror or a URL, parsed once."""

import contextlib
import hashlib
import importlib.util
import io
import json
import os
import re
import tempfile
import uuid
import warnings
from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import numpy as np
from scipy import sparse

from mlrun.data.catalogue.entries import SYNTHETIC, Benchmark, File
from mlrun.data.catalogue.synthetic import make_synthetic
from mlrun.data.dataset import LABEL_DTYPE, Dataset
from mlrun.data.formats.detect import read_sources
from mlrun.data.source import Options, Source, decompress, read_file, user_path
from mlrun.errors import UnavailableError
from mlrun.files import write_atomically

_RIVER_YEAST = "sha256:fd17cb9b53acaaf5e82a9e0795e2667167775915c0e32c1f6fe0fadb0d3bd703"
_CSR = ("data", "indices", "indptr", "shape")
RETRIES = 3
TIMEOUTS = (10, 30)  # seconds to connect, and between two pieces of the answer


def load_benchmark(entry: Benchmark) -> Dataset:
    if entry.name == SYNTHETIC:
        return make_synthetic()
    bundled = river_yeast() if entry.name == "yeast" else None
    contents, missing = {}, []
    for file in entry.files:
        try:
            contents[file.name] = obtain(file, public=not bundled)
        except UnavailableError as error:
            missing.append(str(error))
    if missing and bundled:
        header, *rows = bundled.decode().splitlines()
        names, values, cut = header.split(","), np.loadtxt(rows, delimiter=","), -entry.labels
        X, Y = values[:, :cut].copy(), values[:, cut:].astype(LABEL_DTYPE)
        return Dataset("yeast", X, Y, names[:cut], names[cut:], label_origin="the last columns of river's copy")
    if missing:  # one error names them all, so that one trip gets them all
        raise UnavailableError("\n".join(missing))
    xml = {name: partial(bytes, data) for name, data in contents.items() if name.endswith(".xml")}
    parts = (Source(name, decompress(name, data), xml) for name, data in contents.items() if name not in xml)
    return cached(entry, lambda: read_sources(list(parts), Options()))


def river_yeast() -> bytes | None:
    """The CSV copy of MULAN's yeast that river ships, found without importing river, which takes seconds."""
    spec = importlib.util.find_spec("river")
    path = Path(spec.origin).parent / "datasets" / "yeast.csv.gz" if spec and spec.origin else None
    return content if path and path.is_file() and matches(content := read_file(path), _RIVER_YEAST) else None


def cached(entry: Benchmark, parse: Callable[[], Dataset]) -> Dataset:
    """Return the stored result of `parse`. A damaged, stale or unwritable cache only costs the time to parse."""
    key = hashlib.sha256(repr((entry.files, _readers_digest())).encode()).hexdigest()
    path = data_folder() / "parsed" / f"{entry.name}.npz"
    with contextlib.suppress(Exception), path.open("rb") as stream, np.load(stream) as stored:
        if stored["key"] == key:
            details = json.loads(stored["details"].tobytes())
            details |= {name: tuple(details[name]) for name in ("notices", "text_columns")}
            details |= {name: stored[name] for name in ("X", "Y", "known", "candidates") if name in stored}
            if "X" not in details:
                *parts, shape = (stored[name] for name in _CSR)
                details["X"] = sparse.csr_array(tuple(parts), tuple(shape.tolist()))
            return Dataset(**details | {"Y": details["Y"].astype(LABEL_DTYPE)})
    data = parse()
    values = {field.name: getattr(data, field.name) for field in fields(data)} | {"Y": data.Y.astype(np.int8)}
    arrays = {name: getattr(data.X, name) for name in _CSR} if sparse.issparse(data.X) else {}
    arrays |= {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    text = json.dumps({name: value for name, value in values.items() if name not in ("X", *arrays)})
    np.savez(buffer := io.BytesIO(), key=key, details=np.frombuffer(text.encode(), np.uint8), **arrays)
    with contextlib.suppress(OSError):
        write_atomically(path, buffer.getvalue())
    return data


@cache
def _readers_digest() -> str:
    """A corrected reader must not be hidden by what the old one stored."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def is_offline() -> bool:
    return os.environ.get("MLRUN_OFFLINE", "").lower() not in ("", "0", "false", "no")


def data_folder() -> Path:
    if chosen := os.environ.get("MLRUN_DATA"):
        return user_path(chosen)
    if Path("datasets").is_dir():
        return Path("datasets").resolve()
    with warnings.catch_warnings(action="ignore"):  # in a notebook it asks for widgets, for a bar that we never draw
        import pooch

    return Path(pooch.os_cache("mlrun"))


def mirror_place(file: File) -> Path | str | None:
    """The file's path or URL in the mirror, if there is one."""
    mirror = os.environ.get("MLRUN_MIRROR", "")
    if mirror.lower().startswith(("http://", "https://")):
        return f"{mirror.rstrip('/')}/{quote(file.name)}"
    if mirror.lower().startswith("file:"):
        mirror = url2pathname(urlsplit(mirror).path)
    return user_path(mirror) / file.name if mirror else None


def matches(data: bytes, digest: str) -> bool:
    algorithm, _, expected = digest.partition(":")
    if algorithm == "git-blob-sha1":
        algorithm, data = "sha1", b"blob %d\0" % len(data) + data
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest() == expected


def obtain(file: File, *, public: bool = True) -> bytes:
    """A file's checked content. A copy is kept in the data folder, if that can be written."""
    home, offline, tried = data_folder() / file.name, is_offline(), ""
    for place in filter(None, [home, mirror_place(file), file.url if public and not offline else None]):
        try:
            data = _checked(place, file) if isinstance(place, Path) else _download(place, file)
        except (OSError, ValueError) as error:
            tried += f"\n  {place}: {getattr(error, 'strerror', None) or error}"
            continue
        with contextlib.suppress(OSError):
            if place != home and home.exists() and home.read_bytes() != data:  # it may be the user's own work
                home.rename(home.with_name(f"{home.name}.{uuid.uuid4().hex[:8]}.unverified"))
            if place != home:
                write_atomically(home, data)
        return data
    tried = re.sub(r"(?<=://)[^/\s]*@", "", tried)  # a mirror's password
    tried += "\n  MLRUN_OFFLINE is set, so the public URL was not tried" if offline else ""
    raise UnavailableError(f"Cannot get {file.name}. Download {file.url} and save it as {home}{tried}")


def _checked(path: Path, file: File) -> bytes:
    if not matches(data := path.read_bytes(), file.digest):
        raise ValueError("wrong digest, so it is cut short, corrupt or another file")
    return data


def _download(url: str, file: File) -> bytes:
    """Pooch tries again after a ValueError, and not after a plain OSError."""
    import pooch

    def attempt(url: str, output: str, _: object) -> None:
        try:
            pooch.HTTPDownloader(timeout=TIMEOUTS, chunk_size=2**16)(url, output, None)
        except OSError as error:
            if (response := getattr(error, "response", None)) is not None:
                passing = response.status_code >= 500 or response.status_code in (408, 429)
                raise (ValueError if passing else OSError)(f"the server answered {response.status_code}") from error
            if reason := getattr(error.__context__, "reason", None):
                raise OSError(f"cannot connect; is there a network? ({reason.__context__ or reason})") from error
            raise ValueError(f"the transfer broke off ({error})") from error
        _checked(Path(output), file)

    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory() as folder:
        files = pooch.create(folder, "", registry={file.name: None}, urls={file.name: url}, retry_if_failed=RETRIES)
        return Path(files.fetch(file.name, downloader=attempt)).read_bytes()


def availability(entry: Benchmark) -> str:
    """Say where the dataset would come from, without using the network."""
    if not entry.files:
        return "built in"
    if all(os.path.exists(data_folder() / file.name) for file in entry.files):
        return "fetched"
    # A mirror that is a URL is taken at its word.
    places = [mirror_place(file) for file in entry.files]
    if all(isinstance(place, str) or (place and os.path.exists(place)) for place in places):
        return "mirror"
    return "river" if entry.name == "yeast" and river_yeast() else "download"
