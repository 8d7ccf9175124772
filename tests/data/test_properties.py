"""Random datasets survive each text format, and damaged files give nothing but a DataError."""

import csv
import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mlrun import DataError
from mlrun.data.formats.arff import RowReader
from mlrun.data.formats.detect import read_sources
from mlrun.data.source import Options, Source

NUMBERS = st.just(0.0) | st.integers(-9, 9).map(float) | st.floats(allow_infinity=False)
NAMES = st.lists(st.sampled_from("an7 \t,%{}'\"\\?@é語\u2028"), max_size=5).map("".join)


@st.composite
def matrices(draw):
    rows, features, labels = (draw(st.integers(1, 5)) for _ in range(3))
    X = draw(arrays(float, (rows, features), elements=NUMBERS))
    Y = draw(arrays(int, (rows, labels), elements=st.integers(0, 1)))
    # A last full row, so that formats without a header show their width.
    return np.vstack([X, np.full(features, 0.5)]), np.vstack([Y, np.ones(labels, int)])


def read(name, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_sources([Source(name, data)], Options(**options))


def spell(value):
    return "?" if value != value else repr(float(value)).removesuffix(".0")


@given(matrices(), st.data())
def test_arff(assert_matrices, dataset, data):
    X, Y = dataset
    width = X.shape[1] + Y.shape[1]
    names = data.draw(st.lists(NAMES.map("_{}_".format), min_size=width, max_size=width, unique=True))
    levels = data.draw(st.sampled_from([("0", "1"), ("no", "yes"), ("-1", "1")]))
    declared = data.draw(st.permutations(levels))
    lines = [f"@RELATION 'r: -C -{Y.shape[1]}'"]
    for index, name in enumerate(names):
        escaped = name.replace("\\", "\\\\").replace("'", "\\'")
        lines.append(f"@attribute '{escaped}' " + ("real" if index < X.shape[1] else "{" + ",".join(declared) + "}"))
    lines.append("@data")
    layouts = data.draw(st.sampled_from([["dense"], ["sparse"], ["dense", "sparse"]]))
    comma = data.draw(st.sampled_from([",", ", ", "\t"]))
    omitted = ["0"] * X.shape[1] + [declared[0]] * Y.shape[1]
    for row, (x, y) in enumerate(zip(X, Y, strict=True)):
        cells = [*map(spell, x), *(levels[value] for value in y)]
        pairs = [f"{index} {cell}" for index, cell in enumerate(cells) if cell != omitted[index]]
        lines.append(comma.join(cells) if layouts[row % len(layouts)] == "dense" else f"{{{comma.join(pairs)}}}")
    loaded = read("a.arff", "\n".join(lines))
    assert_matrices(loaded, X, Y)
    assert loaded.feature_names + loaded.label_names == names


@given(matrices(), st.sampled_from([",", ";", "\t"]), st.sampled_from(".,"), st.booleans())
def test_tables(assert_matrices, dataset, separator, mark, as_tags):
    X, Y = dataset
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator)
    labels = [f"label_{index}" for index in range(Y.shape[1])]
    writer.writerow([f"x{index}" for index in range(X.shape[1])] + (["tags"] if as_tags else labels))
    for x, y in zip(X, Y, strict=True):
        tags = ",".join(label for label, value in zip(labels, y, strict=True) if value)
        writer.writerow([spell(value).replace(".", mark) for value in x] + ([tags] if as_tags else list(y)))
    loaded = read("a.csv", stream.getvalue(), labels=None if as_tags else "label_*")
    assert_matrices(loaded, X, Y)
    assert loaded.label_names == labels


@given(matrices(), st.booleans(), st.integers(0, 1))
def test_libsvm(assert_matrices, dataset, declared, first):
    X, Y = dataset
    if declared:
        lines, first = [f"{len(X)} {X.shape[1]} {Y.shape[1]}"], 0
    else:
        lines, Y[:, 0] = [], 1  # without a declared size, an empty line is no row
    for x, y in zip(X, Y, strict=True):
        pairs = [f"{index + first}:{spell(value)}" for index, value in enumerate(x) if value != 0]
        lines.append(" ".join([",".join(str(label + first) for label in np.flatnonzero(y)), *pairs]))
    assert_matrices(read("a.svm", "\n".join(lines)), X, Y)


HEADER = b"@relation 'r: -C -1'\n@attribute x real\n@attribute c {2,0,1}\n@attribute y {0,1}\n@data\n"
SAMPLES = [
    ("a.arff", HEADER + b"1,2,0\n3,0,1\n"),
    ("a.arff", HEADER + b"{0 1.5,1 1}\n{}\n{1 ?,2 1}\n"),
    ("a.arff", HEADER.replace(b"{2,0,1}", b"{a,b}\n@attribute s string") + b"1e3,a,t,0\n?,b,u,1\n"),
    ("a.csv", b'id,text,n,tags\n1,"a, b c d",1.5,a|b\n2,e f g h,,b\n'),
    ("a.csv", b"Title;;\nx;c;label_a;label_b\n1,5;red;x;0\n1.000;blue;;1\n"),
    ("a.svm", b"0,2 1:0.5 3:2\n 2:1\n"),
    ("a.txt", b"2 4 3\n0,2 0:0.5 3:2\n1 2:1\n"),
]
PIECES = [bytes([byte]) for byte in b" \t\n\r,;:|{}[]'\"\\%?#@-+.e019\0\xff"] + [b"", b"nan", b"1e999", b"\xc2\xb2"]


def damaged(sample, seed):
    generator, content = random.Random(seed), bytearray(sample)
    for _ in range(generator.randint(1, 3)):
        # Most damage goes to the end, since a broken header hides the rest.
        start = int(len(content) * generator.random() ** 0.4)
        content[start : start + generator.choice([0, 1, 1, 4, 30])] = generator.choice(PIECES)
    return bytes(content)


def outcome(name, content):
    try:
        return read(name, content).digest
    except DataError as error:
        return str(error)


@pytest.mark.parametrize(("name", "sample"), SAMPLES, ids=range(len(SAMPLES)))
def test_damage_gives_a_dataset_or_a_data_error(name, sample):
    outcomes = {outcome(name, damaged(sample, seed)) for seed in range(250)}
    assert read(name, sample).digest in outcomes
    assert len(outcomes) > 20


@pytest.mark.parametrize(("name", "sample"), SAMPLES[:3], ids=range(3))
def test_bulk_arff_agrees_with_the_tokenizer(monkeypatch, name, sample):
    files = [damaged(sample, seed) for seed in range(1000, 1200)]
    fast = [outcome(name, content) for content in files]
    monkeypatch.setattr(RowReader, "_read_in_bulk", lambda self, rows: None)
    assert fast == [outcome(name, content) for content in files]
