"""Single cells of a review: text and keys."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun.discovery.review import Key, Kind, as_cell, may_show, pack_rows, unpack_rows

VALUES = "007|1e5|123456789012|1.10|3-4|1/2|12:30|5%|(5)|$5|Mar-1|sept2|1 May|2024-01-02T10:00Z|5 pm|TRUE"


@pytest.mark.parametrize("text", [*VALUES.split("|"), "=1+1", "+a", "-a", "@ann", "'quoted"])
def test_what_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert as_cell(text) == as_cell(f" \t{text}\n") == f"'{text}"


@pytest.mark.parametrize("text", ["7", "12345678901", "Q7", "may", "3d-printing", "c++", "ros2", "e", "咖啡", ""])
def test_other_text_is_left_alone(text):
    assert as_cell(text) == text


@given(st.text("aZ09 _=.é咖😀", min_size=1), st.sampled_from(Kind), st.sets(st.integers(0, 5000), min_size=1))
def test_a_key_is_plain_and_holds_any_tag_and_rows(tag, kind, rows):
    key = Key(kind, "0a1b2c", tag, pack_rows(np.array(list(rows))))
    assert str(key).isascii() and str(key).isidentifier()
    assert Key.parse(str(key)) == key
    assert unpack_rows(key.row) == sorted(rows)
    assert may_show(as_cell(tag), tag)
