"""Sentence embeddings on the CPU, from a model in ONNX format. Each vector is computed once and kept on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from mlrun.arrays import Array
from mlrun.errors import DataError
from mlrun.progress import Report, silent
from mlrun.text import DEFAULT_MODEL, DEFAULT_REVISION
from mlrun.text.tokens import without_markup
from mlrun.wording import plural

USUAL_TOKENS = 256  # for a model that states no length
_BATCH = 128  # texts between two saves, and so the most that an interrupt loses
_NETWORKS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"
_TOKENIZER = "tokenizer.json"
_SETTINGS = "tokenizer_config.json", "sentence_bert_config.json", "config_sentence_transformers.json"
_MODULES, _POOLING = "modules.json", "1_Pooling/config.json"
_NEEDS = f"A model needs {_TOKENIZER}, and onnx/model.onnx or model.onnx."
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}


def embed_texts(texts: Sequence[str], model: str, cache_folder: Path, offline: bool, report: Report = silent) -> Array:
    """Texts x dimensions in float32, each row of length 1. A cache that cannot be used only costs time."""
    encoder = load_encoder(model, offline)
    cache = cache_folder / f"{encoder.digest}.sqlite"
    visible = [without_markup(text)[: encoder.characters].encode(errors="replace").decode() for text in texts]
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in visible]
    vectors = {key: vector for key, vector in _read(cache, keys).items() if len(vector) == 4 * encoder.size}
    pending = list({key: text for key, text in zip(keys, visible, strict=True) if key not in vectors}.items())
    with ThreadPoolExecutor(cpu_count()) as pool:
        for start in range(0, len(pending), _BATCH):
            report(f"Embedding {plural(len(pending), 'text')}", start / len(pending))
            batch = dict(pending[start : start + _BATCH])
            new = dict(zip(batch, map(np.ndarray.tobytes, pool.map(encoder.encode, batch.values())), strict=True))
            _write(cache, new)
            vectors |= new
    return np.frombuffer(bytearray().join(map(vectors.__getitem__, keys)), "<f4").reshape(len(keys), encoder.size)


@lru_cache(maxsize=1)
def load_encoder(model: str, offline: bool) -> "Encoder":
    """`model` is a folder, or a name on Hugging Face that may end in @REVISION."""
    try:
        if Path(model).is_dir():
            return Encoder(Path(model), model)
        name, _, revision = model.partition("@")
        folder = _download(name, revision or (DEFAULT_REVISION if name == DEFAULT_MODEL else None), offline)
        return Encoder(folder, f"{name}@{folder.name}")
    except ImportError as error:
        raise DataError(
            f"Embeddings need the package {error.name}. Install it with: pip install 'mlrun-multilabel[embed]'"
        ) from None


class Encoder:
    """A model with the pooling, length and prompt that its files state, in the layout of sentence-transformers."""

    def __init__(self, folder: Path, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.name = name
        """The folder, or the name with its exact revision."""
        network = next((folder / each for each in _NETWORKS if (folder / each).is_file()), None)
        if network is None or not (folder / _TOKENIZER).is_file():
            raise DataError(f"{name} is not an embedding model in ONNX format. {_NEEDS}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            settings = {key: value for each in _SETTINGS for key, value in _json(folder / each).items()}
            length = settings.get("max_seq_length") or min(settings.get("model_max_length", np.inf), USUAL_TOKENS)
            self._prompt = (settings.get("prompts") or {}).get(settings.get("default_prompt_name"), "")
            self.characters = 20 * length  # more of a text cannot reach the model
            tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=length)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            is_pooled = "sentence_embedding" in outputs
            self._output = "sentence_embedding" if is_pooled else outputs[0]
            self._pooling = "mean" if is_pooled else _pooling_mode(folder, self._prompt)
            self.size = len(self.encode("text"))
        except Exception as error:  # onnxruntime's errors have no narrower class in common
            raise DataError(f"The embedding model {name} cannot be used: {_first_line(error)}") from None
        digest = hashlib.sha256(repr((length, self._pooling, self._prompt)).encode())
        for path in [*sorted(network.parent.glob(f"{network.name}*")), folder / _TOKENIZER]:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.digest = digest.hexdigest()[:20]
        """A hash of all that decides a text's vector."""

    def encode(self, text: str) -> Array:
        """A vector of length 1. Texts go one at a time: in a quantised model, those of a batch affect each other."""
        ids = np.array([self._tokenizer.encode(self._prompt + text).ids or [0]], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run([self._output], {name: given[name] for name in self._inputs})[0][0]
        if vector.ndim == 2:
            vector = _POOLINGS[self._pooling](vector)
        return (vector / (np.linalg.norm(vector) or 1)).astype("<f4")


def _pooling_mode(folder: Path, prompt: str) -> str:
    """How the tokens' vectors become one. Raises ValueError for a way that is not followed here."""
    layers = {module["type"].rpartition(".")[2] for module in _json(folder / _MODULES)}
    if further := layers - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"its {min(further)} layer is not in its ONNX file")
    config = _json(folder / _POOLING)
    # The mode is named by a flag such as pooling_mode_cls_token, or by the value of pooling_mode.
    flags = [key.split("_")[2] for key, value in config.items() if key.startswith("pooling_mode_") and value]
    mode = config.get("pooling_mode") or " and ".join(flags) or "mean"
    if str(mode) not in _POOLINGS:
        raise ValueError(f"its pooling is {mode}, and mlrun knows {', '.join(_POOLINGS)}")
    if prompt and not config.get("include_prompt", True):
        raise ValueError("its pooling leaves out its prompt")
    return mode


def _download(name: str, revision: str | None, offline: bool) -> Path:
    """The model's folder in Hugging Face's cache. Once it is there, it is used without a connection."""
    from huggingface_hub import list_repo_files, snapshot_download

    snapshot = partial(snapshot_download, name, revision=revision)
    small = [_TOKENIZER, _MODULES, _POOLING, *_SETTINGS]
    try:
        for network in _NETWORKS:
            with suppress(OSError):  # these files are not all in the cache
                folder = Path(snapshot(allow_patterns=[f"{network}*", *small], local_files_only=True))
                if (folder / network).is_file() and (folder / _TOKENIZER).is_file():
                    return folder
        if offline:
            raise OSError("MLRUN_OFFLINE is set.")
        offered = list_repo_files(name, revision=revision)
        networks = [f"{each}*" for each in _NETWORKS if each in offered]  # large weights lie in model.onnx_data
        return Path(snapshot(allow_patterns=[*networks[:1], *small]))
    except Exception as error:  # of the hub, of its HTTP library, or of the disk
        raise DataError(
            f"The embedding model {name} is not a folder here, and cannot be downloaded from Hugging Face: "
            f"{_first_line(error)}\nCheck its name and the connection, or download it elsewhere "
            f"(`hf download {name} --local-dir FOLDER`) and give that folder. {_NEEDS}"
        ) from None


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _read(cache: Path, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    with suppress(sqlite3.Error), closing(sqlite3.connect(cache)) as store:
        return dict(row for key in keys for row in store.execute("SELECT * FROM vectors WHERE key = ?", (key,)))
    return {}


def _write(cache: Path, vectors: dict[bytes, bytes]) -> None:
    with suppress(OSError, sqlite3.Error):
        cache.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors.items())
