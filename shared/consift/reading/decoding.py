"""Turn the bytes of a text file into UTF-8."""

import codecs
import logging
import re
from contextlib import suppress

from consift.errors import InputError

_NOT_A_TABLE = re.compile(
    rb"%PDF|\x89PNG|\x1f\x8b|\s*(?:<\?xml|<!doctype|<html|<table|\[?\s*\{\s*\")", re.I
)
_NOT_TEXT = re.compile(r"[\1-\6]|\0[^\0]")
"""Control characters, as binary files have, and UTF-16 that is read a byte at a time."""
_START, _STRAY_CONTROLS = 4096, 2
_NO_CODE_PAGES = ("idna", "punycode", "utf-7", "unicode-escape", "raw-unicode-escape")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # It complains of empty files.


def as_utf8(content: bytes, stated: str | None, chinese: bool) -> tuple[bytes, str]:
    """Return the text and its encoding. `chinese` says that the caller expects such words in it.

    The first encoding that fits is taken. Statistical detectors go wrong on a table's few words.
    """
    from bs4 import UnicodeDammit

    stated = stated and _checked_encoding(stated)
    usual = "gb18030" if chinese else "cp1252"
    encodings = [stated] if stated and stated.startswith("utf") else ["utf-8", stated or usual]
    decoded = UnicodeDammit(content, user_encodings=[*encodings, "gb18030", "latin-1"])
    text = decoded.unicode_markup or ""
    encoding = codecs.lookup(decoded.original_encoding or "utf-8").name
    if stated and encoding != stated and not encoding.startswith("utf"):
        raise InputError(f"The file is not in {stated}. Give another `encoding`.", "encoding")
    start = text[:_START]
    is_other_format = _NOT_A_TABLE.match(content[:_START]) or _NOT_A_TABLE.match(start.encode())
    if is_other_format or len(_NOT_TEXT.findall(start)) > _STRAY_CONTROLS:
        raise InputError(
            "The file is not a table in a format or encoding that Consift reads. "
            "Save it as CSV in UTF-8, or as xlsx, xls, ods, Parquet or ARFF.",
            "table",
        )
    return decoded.markup if encoding == "utf-8" else text.encode(), encoding


def is_chinese(text: str) -> bool:
    return re.search("[\u4e00-\u9fff]", text) is not None


def _checked_encoding(name: str) -> str:
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(name).name
        if codec not in _NO_CODE_PAGES:
            b"a".decode(codec, "replace")  # It refuses base64, zlib and the like.
            return codec
    raise InputError(
        f"{name[:40]!r} is no code page. Give one such as cp1252, cp1251, gbk or cp932.", "encoding"
    )
