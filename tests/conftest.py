"""What all tests share: a clean environment, the third-party files if they are at hand, and a tiny embedding model."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("MLRUN_TEST_FILES", Path(__file__).parents[2] / "shared")).absolute()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def _folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the third-party {name}/ folder; set MLRUN_TEST_FILES to its parent")
    return SHARED / name


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep tests off the user's data and settings and the public URLs, and on one BLAS thread."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("MLRUN_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("MLRUN_OFFLINE", "1")
        for name in ("MLRUN_MIRROR", "MLRUN_LIMIT_FACTOR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def mirror(monkeypatch, tmp_path_factory):
    """Make the catalogue available, or skip. What it fetches stays out of the other tests' data folder."""
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path_factory.getbasetemp() / "mirrored"))
    monkeypatch.setenv("MLRUN_MIRROR", str(_folder("datasets")))
    return _folder("datasets")


@pytest.fixture
def formats():
    return _folder("formats")


@pytest.fixture
def reference():
    return _folder("reference")


@pytest.fixture
def tagged_texts():
    return _folder("text")


@pytest.fixture
def embedding_model(tmp_path):
    """Makes the folder of a tiny ONNX model, in which each word has a fixed vector. Other words have 0."""
    onnx = pytest.importorskip("onnx", reason="needs the dev extra")
    pytest.importorskip("onnxruntime", reason="needs the embed extra")

    def make(vectors, name="model"):
        table = np.array([0 * np.array(next(iter(vectors.values()))), *vectors.values()], dtype=np.float32)
        graph = onnx.helper.make_graph(
            [onnx.helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
            name,
            [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["texts", "tokens"])],
            [onnx.helper.make_tensor_value_info("last_hidden_state", onnx.TensorProto.FLOAT, None)],
            [onnx.numpy_helper.from_array(table, "table")],
        )
        folder = tmp_path / name
        folder.mkdir()
        opsets = [onnx.helper.make_opsetid("", 17)]
        onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets), folder / "model.onnx")
        numbers = {word: number for number, word in enumerate(["?", *vectors])}
        words = {"type": "WordLevel", "vocab": numbers, "unk_token": "?"}
        tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": words}
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        return folder

    return make
