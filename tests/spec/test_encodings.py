"""Files read the same however they were saved."""

import json

import pytest

from twice.errors import TwiceError
from twice.scorecard.options import ScoreOptions
from twice.scorecard.score import score
from twice.spec.files import read_text

WESTERN = ["añadir", "søk", "Größe ändern", "à la crème", "ação", "così"]
SAVED = [
    *((word, "cp1252") for word in WESTERN),
    ("создать", "cp1251"),
    ("注文を作成する", "cp932"),
    ("创建订单", "gb18030"),
    ("usuń_żółć", "cp1250"),
    ("주문생성", "cp949"),
    *(("añadir", encoding) for encoding in ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
]


@pytest.mark.parametrize(("action", "encoding"), SAVED)
def test_telemetry_keeps_a_name_that_comes_late(tmp_path, capsys, action, encoding):
    rows = [f"2026-08-01T10:00:00Z,{n},{name},success" for n, name in enumerate(["a"] * 7_000 + [action])]
    path = tmp_path / "events.csv"
    path.write_bytes("\n".join(["timestamp,execution_id,action,status", *rows]).encode(encoding))
    assert {row.name for row in score([path], ScoreOptions()).by_action} - {"a"} == {action}
    if encoding.startswith("cp"):
        assert f"{encoding[2:]}. If names look wrong" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("word", [*WESTERN, "£5 “now”", "\x1b[31mred\x1b[0m"])
def test_a_written_file_keeps_its_words(tmp_path, word, encoding):
    text = f"about = {json.dumps(word, ensure_ascii=False)} # {word}\n"
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.toml") == text


def test_a_file_that_is_not_text_is_refused(tmp_path):
    (tmp_path / "a.toml").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(TwiceError, match=r"a\.toml: is not .*text.* Save it as UTF-8"):
        read_text(tmp_path / "a.toml")
