"""Turn the bytes of a text file into UTF-8."""

import codecs
import logging
import re
from contextlib import suppress

from consift.errors import InputError

_NO_CODE_PAGES = ("idna", "punycode", "utf-7", "unicode-escape", "raw-unicode-escape")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # It complains of empty files.


def as_utf8(content: bytes, stated: str | None, chinese: bool) -> tuple[bytes, str]:
    """Return the text and its encoding. `chinese` says that the caller expects such words in it."""
    from bs4 import UnicodeDammit

    given = _checked_encoding(stated) if stated else "gb18030" if chinese else "cp1252"
    first = given if given.startswith("utf") else "utf-8"
    decoded = UnicodeDammit(content, user_encodings=[first, given, "gb18030", "latin-1"])
    encoding = codecs.lookup(decoded.original_encoding or "utf-8").name
    if stated and encoding != given and not encoding.startswith("utf"):
        raise InputError(f"The file is not in {given}. Give another `encoding`.", "encoding")
    text = decoded.markup if encoding == "utf-8" else (decoded.unicode_markup or "").encode()
    return text, encoding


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
