"""A user's own code: load it, carry it to workers, and record what it depends on.

Each entry of a config imports its own copies of the user's modules, so nothing that another entry or a notebook has
loaded can hide an import or an edit. While it runs, hooks note the packages that it imports and the files that it
reads, as a compiler writes a dependency file. Installed packages are loaded only once, and count as a whole.
"""

import ast
import builtins
import dis
import hashlib
import importlib
import inspect
import io
import marshal
import os
import pickle
import re
import sys
import sysconfig
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, wraps
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from importlib.util import decode_source
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, TypeAlias
from uuid import uuid4

import cloudpickle

import mlrun
from mlrun import revisions
from mlrun.data.dataset import digest
from mlrun.errors import DataError
from mlrun.wording import nearest

Dependencies: TypeAlias = dict[str, str | None]
"""A digest for each `package NAME`, `variable NAME` and `file BASE:PATH`, or None if it is absent."""

# The built-in methods stand on these too. They count only where they hold the class, and run.json has their versions.
_PLATFORM = {"numpy", "scipy", "sklearn", "pandas", "joblib", "numba"}
_NOT_FOLLOWED = {"mlrun", *_PLATFORM, *sys.stdlib_module_names}
_INSTALLED = {"site-packages", "dist-packages"}
_SYSTEM: tuple[str, ...] = tuple(map(os.path.dirname, (sysconfig.get_path("stdlib"), mlrun.__file__)))
_SYSTEM += ("/proc", "/sys", "/etc", "/bin", "/lib", "/usr/bin", "/usr/lib")
# Python's audit events that name a file, each with the position of that argument.
_EVENTS = {"exec": 0, "open": 0, "os.listdir": 0, "os.scandir": 0, "os.rename": 1, "subprocess.Popen": 1}
_EVENTS |= {"ctypes.dlopen": 0, "sqlite3.connect": 0, "os.putenv": 0}
_WRITING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_PRESENT = "present"  # stands for the digest of a file that was only looked for


def split_target(target: object) -> tuple[str, str]:
    """Return the place and the name in `package.module.Name`, `package.module:Name` or `file.py:Name`."""
    place, _, name = str(target).rpartition(":" if ":" in str(target) else ".")
    return place, name


@dataclass
class Code:
    """The code that one entry of a config names. It is empty for a built-in method."""

    sources: dict[str, str | bytes] = field(default_factory=dict)
    """The text of each file and the pickle of each notebook object, under the place that targets give."""
    paths: dict[str, Path] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)
    """Those that hold its classes and functions."""
    strings: set[str] = field(default_factory=set)
    """The texts among its parameters, which may name files."""
    entry: str = field(default_factory=lambda: uuid4().hex, compare=False)
    twin: int = 0
    """Tells equal files in different folders apart, since the modules beside them may differ."""

    def add(self, target: str, folder: Path) -> str:
        """Take in what a target names, and return the target without its folder."""
        place, name = split_target(target.replace("\\", "/"))
        if not place or not name.strip().isidentifier() or target.endswith(".py"):
            raise DataError(f"give both the place and the name, as in my_file.py:Name or package.Name, not {target!r}")
        if isinstance(target, Carried):
            self.sources[place] = target.content
            self.packages |= target.packages
        elif place.endswith(".py"):
            path = Path(os.path.abspath(folder / place))
            if self.paths.setdefault(path.name, path) != path:
                raise DataError(f"two different files are called {path.name}; rename one")
            self.sources[path.name] = _read_source(folder / place)
            return f"{path.name}:{name.strip()}"
        else:
            self.packages.add(_top(place))
        return str(target)

    @property
    def digest(self) -> str:
        """What is known of the code before it runs. The place of a notebook object holds its fingerprint."""
        files = {place: source_hash(text) for place, text in self.sources.items() if isinstance(text, str)}
        return digest([files, self.twin])

    def find(self, target: str, what: str = "class") -> Any:
        """Return the class or function that a target names."""
        place, name = split_target(target)
        loaded = _records[self.entry].loaded if self.sources or self.packages else {}
        if place not in loaded:
            try:
                with self.running():
                    loaded[place] = self._load(place, name)
            except ImportError as error:
                raise DataError(f"cannot import {place}: {error}") from None
            _records[self.entry].assigned.clear()  # what a module sets as it loads is set in every process
        if not callable(found := getattr(loaded[place], name, None)):
            choices = [key for key, value in vars(loaded[place]).items() if callable(value)]
            raise DataError(f"{place} has no {what} {name!r}; {nearest(name, choices)}")
        return found

    def _load(self, place: str, name: str) -> ModuleType:
        if (source := self.sources.get(place)) is None:
            return importlib.import_module(place)
        # The suffix lets a file import the package that it is named after.
        module = ModuleType(f"{place.removesuffix('.py').replace('.', '_')}_{self.entry[:8]}")
        if isinstance(source, bytes):
            setattr(module, name, pickle.loads(source))
        else:
            module.__file__ = str(self._folders().get(place, Path()) / place)
            sys.modules[module.__name__] = module
            exec(compile(source, module.__file__, "exec", optimize=0), vars(module))
        return module

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run with this entry's copies of the user's modules, and record what is used."""
        if not (self.sources or self.packages) or _observer() is _records[self.entry]:
            yield
            return
        _install_hooks()
        record, outer_path = _records[self.entry], sys.path[:]
        outer_modules = _swap_own_modules(record.modules)
        sys.path[:] = record.path or [*map(str, self._folders().values()), *sys.path]
        with _unobserved():
            record.note_named_files(self.strings, Path())
        _running.append(record)
        try:
            # Standard output is for tables. Processes that the code starts cannot import its modules.
            with redirect_stdout(sys.stderr), _pickled_by_value(record.modules.values()):
                yield
        finally:
            _running.pop()
            record.path, sys.path[:] = sys.path[:], outer_path
            record.modules = _swap_own_modules(outer_modules)
            with _unobserved():
                for name in self._used_packages() - _loaded_packages.keys():
                    if not _is_own(name):
                        _loaded_packages[name] = _package_digest(name)

    def dependencies(self) -> Dependencies:
        """Return all that the entry has used in this process, since a cell may profit from an earlier one's cache."""
        places = {name: _locate(name, self._folders().values()) for name in sorted(self._used_packages())}
        used = {f"package {name}": _loaded_packages.get(name) or self._look(f"package {name}") for name in places}
        in_key = {folder / place for place, folder in self._folders().items()}
        for path, state in _records[self.entry].inputs(places):
            if path not in in_key and (name := self._file_name(path, places)):
                used[name] = state
        return used | {name: self._look(name) for name in _records[self.entry].settings()}

    def is_current(self, used: Dependencies) -> bool:
        """Return whether everything is still as it was recorded."""
        seen = _records[self.entry].seen
        for name in used.keys() - seen.keys():
            seen[name] = self._look(name)
        return all(seen[name] == state or (seen[name] and state == _PRESENT) for name, state in used.items())

    def _used_packages(self) -> set[str]:
        used = self.packages | _records[self.entry].packages
        while more := {name for importer in used for name in _imports[importer]} - used:
            used |= more
        return {name for name in used - sys.stdlib_module_names if not name.endswith(self.entry[:8])}

    def _folders(self) -> dict[str, Path]:
        return {
            place: Path(_copies[path].name) if path in _copies else path.parent for place, path in self.paths.items()
        }

    def _file_name(self, path: Path, packages: Mapping[str, Path | None]) -> str | None:
        """Name a file so that it is found again when folders move. A file of some other library gets no name.

        The base is the package that holds it, else the entry's file. For a relative path it is the working folder.
        """
        for name, place in packages.items():
            if place and path.is_relative_to(place):
                in_digest = name in _NOT_FOLLOWED or (path.suffix == ".py" and _is_installed(place))
                return None if in_digest else f"file {name}:{path.relative_to(place).as_posix()}"
        if _INSTALLED & set(path.parts):
            return None
        folders = [*self._folders().items(), ("", Path.cwd())]
        base, folder = next((pair for pair in folders if path.is_relative_to(pair[1])), folders[0])
        if path.parts[:2] != folder.parts[:2]:  # relative, or far away
            return f"file :{path.as_posix()}"
        return f"file {base}:{Path(os.path.relpath(path, folder)).as_posix()}"

    def _look(self, name: str) -> str | None:
        kind, _, place = name.partition(" ")
        folders = self._folders()
        if kind == "variable":
            return digest(os.environ.get(place))
        if kind == "package":
            return _package_digest(place, folders.values())
        base, _, path = place.partition(":")
        folder = (folders.get(base) or _locate(base, folders.values())) if base else Path()
        return _file_digest(folder / path) if folder else None

    def files_beside(self) -> dict[Path, dict[Path, bytes]]:
        """For each of its files, return the Python files around it, for a worker that shares no disk."""
        return {
            path: {each.relative_to(path.parent): each.read_bytes() for each in _python_files(path.parent)}
            for path in self.paths.values()
        }


@dataclass(frozen=True)
class Function:
    """A user's damage or metric, with the parameters that the config gives it."""

    name: str
    target: str
    params: dict[str, Any] = field(default_factory=dict, hash=False)
    code: Code = field(default_factory=Code, hash=False)

    @property
    def digest(self) -> str:
        return digest([self.target, self.params, self.code.digest])

    @property
    def __signature__(self) -> inspect.Signature:
        whole = inspect.signature(partial(self.code.find(self.target), **self.params))
        return whole.replace(parameters=[each for each in whole.parameters.values() if each.name not in self.params])

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            with self.code.running():
                return self.code.find(self.target)(*arguments, **self.params, **named)
        except (Exception, SystemExit) as error:
            raise DataError(f"{self.target} raised {type(error).__name__}: {error} ({raised_at(error)})") from error

    def __str__(self) -> str:
        return self.name


def number_twins(codes: Iterable[Code]) -> None:
    """Set `twin` in the codes of one config."""
    places: dict[str, list[dict[str, Path]]] = defaultdict(list)
    for code in codes:
        same = places[replace(code, twin=0).digest]
        if code.paths not in same:
            same.append(code.paths)
        code.twin = same.index(code.paths)


def raised_at(error: BaseException) -> str:
    """Return the last line of the user's own files in the traceback, or else its last line."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if _is_own_file(each.filename) and not each.filename.startswith("<frozen")]
    frame = (own or frames)[-1]
    return f"{Path(frame.filename).name}, line {frame.lineno}"


def forget() -> None:
    """Start afresh, so that a notebook or a cluster's worker sees the edits made since the last run."""
    importlib.invalidate_caches()
    edited = {name for name, state in _loaded_packages.items() if state != _package_digest(name)} - _NOT_FOLLOWED
    while more := {name for name, imported in _imports.items() if imported & edited} - edited:
        edited |= more
    for name in [name for name in sys.modules if _top(name) in edited]:
        del sys.modules[name]
    for name in (*edited, *_NOT_FOLLOWED):
        _loaded_packages.pop(name, None)
        _package_files.pop(name, None)
    _records.clear()
    _copies.clear()


def receive(files: Mapping[Path, Mapping[Path, bytes]]) -> None:
    """Unpack what `Code.files_beside` gave, unless this machine has the same files in the same place."""
    for path, beside in files.items():
        if path in _copies or all(_content(path.parent / name) == content for name, content in beside.items()):
            continue
        _copies[path] = TemporaryDirectory(prefix="mlrun-")
        for name, content in beside.items():
            (copy := _copies[path].name / name).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if os.path.isfile(path) else None


def _python_files(folder: Path) -> Iterator[Path]:
    yield from filter(os.path.isfile, folder.glob("*.py"))
    for inner in folder.glob("*/"):
        if inner.name.isidentifier() and any(inner.glob("*.py")):
            yield from _python_files(inner)


def _read_source(path: Path) -> str:
    try:
        text = decode_source(path.read_bytes())
        ast.parse(text, path.name)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise DataError(f"{path} is not valid Python: {error}") from None
    return text


# Recording


@dataclass
class _Record:
    """What one entry has loaded and used in this process."""

    loaded: dict[str, ModuleType] = field(default_factory=dict)
    modules: dict[str, ModuleType] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    start: str = field(default_factory=os.getcwd)
    packages: set[str] = field(default_factory=set)
    read: dict[Path, str | None] = field(default_factory=dict)
    """The digest of each file when it was first read."""
    written: Counter[Path] = field(default_factory=Counter)
    maybe_written: set[Path] = field(default_factory=set)
    variables: Counter[str] = field(default_factory=Counter)
    assigned: set[str] = field(default_factory=set)
    """The environment variables that it read, and those that it set."""
    seen: Dependencies = field(default_factory=dict)
    """What `Code.is_current` has looked at."""

    def note(self, name: Any, maybe_written: bool = False, looked_for: bool = False) -> Path:
        path = Path(os.fsdecode(name))
        if path.is_absolute() or os.getcwd() != self.start:
            path = Path(os.path.abspath(path))
        if self.read.get(path, _PRESENT) == _PRESENT and not _is_system(path):
            self.read[path] = _PRESENT if looked_for and os.access(path, os.F_OK) else _file_digest(path)
            if maybe_written or (looked_for and self.read[path] is None):
                self.maybe_written.add(path)
        return path

    def note_named_files(self, values: Iterable[Any], folder: Path) -> None:
        """Note the binary files that some text names. Compiled readers, such as HDF5's, open files unseen."""
        for value in values:
            if isinstance(value, CodeType | tuple):
                self.note_named_files(value.co_consts if isinstance(value, CodeType) else value, folder)
            elif isinstance(value, str) and "." in value:
                for path in filter(_is_binary, filter(os.path.isfile, (value, os.path.join(folder, value)))):
                    self.note(path, maybe_written=True)

    def inputs(self, packages: Collection[str]) -> Iterator[tuple[Path, str | None]]:
        """Yield what was read, without the entry's own output and its temporary files."""
        for name in packages:
            self.read = _package_files[name] | self.read
        for file in filter(None, (_compiled_file(name) for name in list(sys.modules) if _top(name) in packages)):
            if _is_own_file(file):
                self.note(file)
        outputs = {*self.written, *(path.parent for path in self.written)}
        for path, state in self.read.items():
            whole = Path(os.path.abspath(path))
            if state is None and self.written[whole] == 1:  # it supplied a missing file, and reads that from now on
                yield path, _file_digest(path)
            elif path in self.maybe_written and _file_digest(path) != state:
                self.written[whole] = 2
            elif whole not in outputs and (state is None or path.exists()):
                yield path, state

    def settings(self) -> list[str]:
        """Return the variables that it asked for by name. Each copy of the environment reads all of them once."""
        copies = median(self.variables[name] for name in os.environ)
        asked = {name for name, reads in self.variables.items() if reads > copies or name not in os.environ}
        return [f"variable {name}" for name in asked - self.assigned if not name.endswith("_THREADS")]


_records: dict[str, _Record] = defaultdict(_Record)
_running: list[_Record] = []
_paused: ContextVar[bool] = ContextVar("paused", default=False)
_copies: dict[Path, TemporaryDirectory[str]] = {}
# An installed package is loaded once, so what it imported and read on loading is kept for all entries.
_imports: dict[str, set[str]] = defaultdict(set)
_package_files: dict[str, dict[Path, str | None]] = defaultdict(dict)
_loaded_packages: dict[str, str | None] = {}


@contextmanager
def _unobserved() -> Iterator[None]:
    """Keep the files that this module reads out of the record. Other threads are still observed."""
    before = _paused.set(True)
    try:
        yield
    finally:
        _paused.reset(before)


def _observer() -> _Record | None:
    return _running[-1] if _running and not _paused.get() else None


@cache
def _install_hooks() -> None:
    """No audit event tells of a variable, a test for a file or a second import, so those functions are wrapped."""
    sys.addaudithook(_on_event)
    builtins.__import__ = partial(_import, builtins.__import__)
    importlib.import_module = partial(_import, importlib.import_module)
    for owner, names in (os.path, ("exists", "isfile", "isdir")), (Path, ("exists", "is_file", "is_dir")):
        for name in names:
            _watch(owner, name, lambda record, path, *_: record.note(path, looked_for=True))
    _watch(type(os.environ), "__getitem__", lambda record, _, name: record.variables.update([str(name)]))


def _watch(owner: Any, name: str, note: Callable[..., Any]) -> None:
    """Have `note` told of each call that the user's own code makes to a function."""

    @wraps(function := getattr(owner, name))
    def watched(*arguments: Any, **named: Any) -> Any:
        if record := _observer():
            with _unobserved(), suppress(TypeError, ValueError, OSError):
                if _is_own(_caller(sys._getframe(1), {"os", "collections"})):
                    note(record, *arguments)
        return function(*arguments, **named)

    watched.__module__ = getattr(owner, "__module__", owner.__name__)  # where pickle will look for it
    setattr(owner, name, watched)


def _caller(frame: FrameType, skipped: Collection[str] = ()) -> str:
    """Return the package of the frame, or of the nearest caller that is not skipped."""
    packages = (_top(each.f_globals.get("__name__") or "") for each, _ in traceback.walk_stack(frame))
    return next((package for package in packages if package not in skipped), "")


def _import(load: Callable[..., ModuleType], *arguments: Any, **named: Any) -> ModuleType:
    record = _observer()
    if record is None or (importer := _caller(sys._getframe(1))) in _NOT_FOLLOWED:
        return load(*arguments, **named)
    try:
        module = load(*arguments, **named)
    except ModuleNotFoundError as error:
        if error.name and _is_own(importer):
            record.packages |= {_top(error.name)} - _NOT_FOLLOWED
        raise
    if (name := _top(getattr(module, "__name__", "mlrun"))) == "mlrun" or name not in _NOT_FOLLOWED:
        (record.packages if _is_own(importer) else _imports[importer]).add(name)
    return module


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (record := _observer()) is None:
        return
    # The code may pass anything, and must then get Python's own error. A file descriptor raises TypeError.
    with _unobserved(), suppress(TypeError, ValueError, OSError):
        _note_event(record, event, arguments, sys._getframe(1))


def _note_event(record: _Record, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
    caller, name = _caller(frame), arguments[_EVENTS[event]]
    flags = arguments[2] if event == "open" else 0
    if event in ("exec", "ctypes.dlopen"):
        if os.path.isfile(file := getattr(name, "co_filename", name)) and _is_own_file(file):
            record.note_named_files([name], record.note(file).parent)
    elif caller in ("tokenize", "numba"):  # they read the lines of a traceback, and a compiler's cache
        return
    elif event == "os.putenv":
        record.assigned.add(os.fsdecode(name))
    elif event == "os.rename" or flags & _WRITING:
        record.written[Path(os.path.abspath(os.fsdecode(name)))] += 2 if flags & os.O_APPEND else 1
    elif event == "subprocess.Popen":
        for word in filter(os.path.isfile, [word for part in name for word in (part, *os.fsdecode(part).split())]):
            record.note(word, maybe_written=True)
    elif event in ("os.listdir", "os.scandir"):
        if caller != "importlib":
            record.note(name or ".")
    elif caller == "importlib" and str(name).endswith((".py", ".pyc")):
        if "__pycache__" in str(name) and _is_own_file(name):
            os.unlink(name)  # Python would trust it after an edit of the same size within the same second
    elif not os.path.isdir(name):
        path = record.note(name, maybe_written=event == "sqlite3.connect" or bool(flags & os.O_RDWR))
        if path in record.read and not _is_own(reader := _caller(frame, _NOT_FOLLOWED)):
            _package_files[reader][path] = record.read[path]


# Telling the user's modules from installed ones


def _top(module: str) -> str:
    return module.partition(".")[0]


def _is_system(path: Path) -> bool:
    return any(map(path.is_relative_to, _SYSTEM)) and not _INSTALLED & set(path.parts)


def _is_own_file(file: str) -> bool:
    return not (_is_system(Path(file)) or _INSTALLED & set(Path(file).parts))


@cache
def _is_installed(place: Path) -> bool:
    """Return whether a top-level package or module is a library's."""
    with _unobserved():
        return not _is_own_file(str(place)) or any(place.parent.glob("*.dist-info"))


def _is_own(package: str) -> bool:
    """Return whether a top-level module is the notebook or the user's. An editable package is the user's too."""
    if package in _NOT_FOLLOWED:
        return False
    if package == "__main__" or package not in sys.modules:
        return True
    found = getattr(sys.modules[package], "__dict__", {})
    place = next(iter(found.get("__path__") or ()), found.get("__file__"))
    return place is not None and not _is_installed(Path(place))


def _swap_own_modules(modules: Mapping[str, ModuleType]) -> dict[str, ModuleType]:
    """Replace the user's modules in `sys.modules`, and return those that were there. Compiled ones load only once."""
    names = list(sys.modules)
    own = {name for name in names if "." not in name and not name.startswith("__") and _is_own(name)}
    taken = {name: sys.modules.pop(name) for name in names if _top(name) in own and not _compiled_file(name)}
    sys.modules.update(modules)
    return taken


def _compiled_file(module: str) -> str | None:
    file = getattr(sys.modules[module], "__dict__", {}).get("__file__") or ""
    return file if file.endswith(tuple(EXTENSION_SUFFIXES)) else None


def _locate(package: str, folders: Iterable[Path] = ()) -> Path | None:
    """Return the folder or file that an import of a top-level name would load, without loading it."""
    spec = PathFinder.find_spec(package, [*map(str, folders), *sys.path])
    for finder in sys.meta_path:
        spec = spec or finder.find_spec(package, None)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(os.path.abspath(place)) if place else None


# Digests


def _package_digest(name: str, folders: Iterable[Path] = ()) -> str | None:
    """Hash a package's version and, if it is installed, its source. The user's own count file by file."""
    if name == "mlrun":
        return digest(revisions.METHODS)
    if name in _PLATFORM:
        return str(importlib.import_module(name).__version__)
    if (place := _locate(name, folders)) is None:
        return None
    installed = tuple(path for folder in sys.path for path in Path(folder).glob("*-info"))
    holders = {name, *_distributions(installed).get(name, ())}  # an editable one often lists no files
    versions = sorted({each.version for holder in holders for each in metadata.distributions(name=holder)})
    files = [place, *sorted(place.rglob("*.py"))] if _is_installed(place) else []
    return digest([versions, [hashlib.sha256(_content(file) or b"").hexdigest() for file in files]])


@cache
def _distributions(_installed: tuple[Path, ...]) -> Mapping[str, list[str]]:
    """This is slow, so it is cached for as long as the same distributions are installed."""
    return metadata.packages_distributions()


def _file_digest(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_dir():
            return digest(sorted(name for name in os.listdir(path) if not name.startswith((".", "__pycache__"))))
        if path.is_file():  # reading a pipe would use it up
            with suppress(SyntaxError, ValueError):
                if path.suffix == ".py":
                    return source_hash(path.read_bytes())
            with path.open("rb") as file:
                return digest(hashlib.file_digest(file, "sha256").hexdigest())
    return None


def _is_binary(name: str) -> bool:
    with suppress(OSError), open(name, "rb") as file:
        return b"\0" in file.read(4096)
    return False


@cache
def source_hash(source: str | bytes) -> str:
    """Hash a source file, ignoring comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not (type(line) is ast.Expr and type(line.value) is ast.Constant)]
    return digest(ast.unparse(tree))


# Notebook objects


class Carried(str):
    """The target that stands for a notebook's object in a config. It holds the object's pickle."""

    content: bytes
    packages: set[str]


def carry(name: str, value: Any, original: Any) -> Carried:
    """Pickle `value`, under a target that changes whenever the state or the code of `original` does."""
    describer, buffer = _Describer(original), io.BytesIO()
    # A worker would import the files of the user's modules, which may have been edited since they were loaded.
    with _pickled_by_value(sys.modules[name] for name in describer.modules & sys.modules.keys() - {"__main__"}):
        _Copier(buffer).dump(value)
    target = Carried(f"object_{describer.digest}:{name}")
    target.content, target.packages = buffer.getvalue(), describer.packages
    return target


def fingerprint(value: Any) -> str:
    """Hash an object's state and the code behind it. The hash is the same after a notebook is restarted."""
    return _Describer(value).digest


@contextmanager
def _pickled_by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    with ExitStack() as stack:
        for module in modules:
            name = getattr(module, "__name__", None)
            if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Copier(cloudpickle.Pickler):
    """This pickler's output, once loaded, leaves the notebook's classes alone.

    cloudpickle finds a class again by an id, and replaces its methods with copies that no longer see the
    notebook's variables. With the fingerprint for an id, each version of a class gets a copy of its own.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which tracebacks and the debugger need
            return marshal.loads, (marshal.dumps(value),)
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or reduced is NotImplemented or len(reduced[1]) < 2:
            return reduced
        make, (*skeleton, _, extra), *state = reduced
        return make, (*skeleton, fingerprint(value), extra), *state


class _Describer(pickle.Pickler):
    """This pickler writes what code does in place of where it stands, and keeps only the hash.

    The user's modules count as they are loaded, since that is what runs, whatever their files say by now.
    """

    def __init__(self, value: Any) -> None:
        super().__init__(buffer := io.BytesIO(), protocol=4)
        self.fast = True  # no memo: equal values give equal bytes, whether or not they are one object
        self._seen: set[int] = set()
        self.modules: set[str] = set()
        self.packages: set[str] = set()
        self.dump(value)
        self.digest = hashlib.sha256(buffer.getvalue()).hexdigest()[:12]

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return sorted(map(fingerprint, value))
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod | cached_property):
            return [value.func if isinstance(value, cached_property) else value.__func__]
        if not isinstance(value, type | FunctionType | ModuleType):
            # A cached or compiled function pickles as its name, or with an id that is new in every process.
            is_wrapper = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
            return [value.__wrapped__] if is_wrapper else None
        name = getattr(value, "__qualname__", value.__name__)
        if id(value) in self._seen:
            return name
        self._seen.add(id(value))
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__"
        if _is_own(package := _top(module)):
            self.modules.add(module)
        elif "<" not in name:
            if package not in _PLATFORM or hasattr(value, "fit"):
                self.packages.add(package)
            return [module, name]
        return [name, *_defined(value)]


# What Python, dataclasses and scikit-learn add to a class by themselves.
_NOT_CODE = re.compile(
    r"__(dict|weakref|module|doc|firstlineno|slotnames|annotat.*|dataclass_.*|repr)__|_abc_impl|_sklearn.*|set_.*_request"
)


def _defined(value: type | FunctionType | ModuleType) -> list[Any]:
    if isinstance(value, ModuleType):
        return sorted((name, member) for name, member in vars(value).items() if not name.startswith("__"))
    if isinstance(value, type):
        members = [(name, member) for name, member in vars(value).items() if not _NOT_CODE.fullmatch(name)]
        return [value.__bases__, sorted(members)]
    used = sorted(set(_global_names(value.__code__)) & value.__globals__.keys())
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, [value.__globals__[n] for n in used]]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
