import random

import pytest

from mlrun import DataError
from mlrun.data.source import decode_lines
from mlrun.decoding import decode_text

WESTERN = ["café", "naïve", "größe", "°", "µ", "€", "“x”", "–", "½", "ñ", "É", "™", "±"]
OTHERS = ["咖啡", "कॉफी", "кофе", "✓", "😀", "القهوة", "\u00a0", "Ã©", "\ufffd"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_tables_of_any_size_keep_their_text(encoding):
    generator = random.Random(0)
    words = WESTERN if encoding == "cp1252" else WESTERN + OTHERS
    for _ in range(60):
        pool = [generator.choice(words)] + ["1", "0.25", "?", "word"] * generator.choice([0, 1, 50])
        text = "a,b\n" + "".join(
            ",".join(generator.choices(pool, k=2)) + "\n" for _ in range(generator.choice([1, 90]))
        )
        assert decode_text("a.csv", text.encode(encoding)) == text


def test_only_windows_1252_gets_a_notice():
    notices = []
    assert decode_lines("a", b"a\r\nb\rc\r\r\n") == "a\nb\nc\n"
    assert (decode_text("a", b"", notices), notices) == ("", [])
    assert decode_text("a", b"caf\xe9\r\n", notices) == "café\r\n"
    assert "Windows-1252" in notices[0]


@pytest.mark.parametrize(
    "data",
    [
        b"a,b\n\0,1\n",
        "a,b\n".encode("utf-16-le"),
        "a,b\n1,2\n".encode("utf-16")[:-1],
        "a,b\n、,2\n ".encode("shift_jis"),
    ],
)
def test_other_bytes_are_refused(data):
    with pytest.raises(DataError, match="`encoding` must name"):
        decode_text("a.csv", data)
