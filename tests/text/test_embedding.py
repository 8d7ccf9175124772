"""Embedding models: their own settings, their download, and the cache of vectors."""

import json
import socket

import numpy as np
import pytest

from mlrun import DataError
from mlrun.text import DEFAULT_MODEL, DEFAULT_REVISION
from mlrun.text.embedding import embed_texts, load_encoder

WORDS = {"tea": [1, 0, 0], "pot": [0, 1, 0], "query": [0, 0, 1]}
POOLING = "1_Pooling/config.json"
PROMPT = {"config_sentence_transformers.json": {"prompts": {"ask": "query "}, "default_prompt_name": "ask"}}


@pytest.fixture
def embed(embedding_model, tmp_path):
    """Embeds texts with a tiny model that has these further files."""
    folder = embedding_model(WORDS)

    def run(texts, files=None):
        for name, content in (files or {}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content))
            load_encoder.cache_clear()
        return embed_texts(texts, str(folder), tmp_path / "vectors", True)

    run.folder = folder
    return run


@pytest.mark.parametrize(
    ("files", "direction"),
    [
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, [1, 0, 0]),
        ({POOLING: {"pooling_mode_max_tokens": True}}, [1, 1, 0]),
        ({POOLING: {"pooling_mode_lasttoken": True}}, [0, 1, 0]),
        ({POOLING: {"pooling_mode": "cls"}}, [1, 0, 0]),
        ({"sentence_bert_config.json": {"max_seq_length": 2}}, [1, 1, 0]),
        ({"tokenizer_config.json": {"model_max_length": 1}}, [1, 0, 0]),
        (PROMPT, [1, 2, 1]),
    ],
)
def test_a_model_gets_its_own_pooling_length_and_prompt(embed, files, direction):
    assert embed(["tea pot pot"])[0] == pytest.approx(np.array([1, 2, 0]) / 5**0.5)
    assert embed(["tea pot pot"], files)[0] == pytest.approx(direction / np.linalg.norm(direction))


def test_a_model_for_long_texts_reads_on(embed):
    text = "tea " * 2000 + "pot"
    assert embed([text])[0, 1] == 0 < embed([text], {"sentence_bert_config.json": {"max_seq_length": 4096}})[0, 1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, "pooling is weightedmean"),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "pooling is cls and max"),
        (PROMPT | {POOLING: {"include_prompt": False}}, "leaves out its prompt"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "Dense layer"),
    ],
)
def test_a_model_that_cannot_be_followed_is_refused(embed, files, cause):
    with pytest.raises(DataError, match=cause):
        embed(["tea"], files)


def test_each_text_is_embedded_once(embed, monkeypatch):
    embed(["tea"])
    encoder, seen = load_encoder(str(embed.folder), True), []
    monkeypatch.setattr(encoder, "encode", lambda text, encode=encoder.encode: seen.append(text) or encode(text))
    assert embed(["pot", "tea", "pot"]).tolist() == [WORDS["pot"], WORDS["tea"], WORDS["pot"]]
    assert seen == ["pot"]


def test_a_damaged_cache_only_costs_time(embed, tmp_path):
    embed(["tea"])
    (cache,) = (tmp_path / "vectors").iterdir()
    cache.write_bytes(b"not a database" * 100)
    assert embed(["tea"]).tolist() == [WORDS["tea"]]


def test_the_default_model_is_downloaded_once_and_then_works_offline(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub", reason="needs the embed extra")
    if not hub.try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json", revision=DEFAULT_REVISION):
        try:
            hub.model_info(DEFAULT_MODEL, timeout=20)
        except Exception as error:
            pytest.skip(f"the default model is not cached, and Hugging Face cannot be reached: {error}")
    assert load_encoder(DEFAULT_MODEL, False).name == f"{DEFAULT_MODEL}@{DEFAULT_REVISION}"
    load_encoder.cache_clear()
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    vectors = embed_texts(["brewing tea", "green tea", "robot arm"], DEFAULT_MODEL, tmp_path, True)
    assert vectors[0] @ vectors[1] > 0.5 > 0.2 > vectors[0] @ vectors[2]
