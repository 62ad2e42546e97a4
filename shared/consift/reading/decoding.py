"""Turn the bytes of a text file into UTF-8."""

import logging
import re

from consift.errors import InputError

# The first that fits is taken. Statistical detectors go wrong on a table's few words, whereas
# Western text seldom fits gb2312, the strict core of GBK.
_ENCODINGS = ["utf-8", "gb2312", "cp1252", "gb18030", "latin-1"]
_NOT_A_TABLE = re.compile(
    rb"%PDF|\x89PNG|\x1f\x8b|\s*(?:<\?xml|<!doctype|<html|<table|\[?\s*\{\s*\")", re.I
)
_NOT_TEXT = re.compile(r"[\1-\6]|\0[^\0]")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # It complains of empty files.


def as_utf8(content: bytes) -> bytes:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    is_other_format = _NOT_A_TABLE.match(content[:200]) or _NOT_A_TABLE.match(text[:200].encode())
    if is_other_format or len(_NOT_TEXT.findall(text[:4096])) > 2:
        raise InputError(
            "The file is not a table in a format or encoding that Consift reads. "
            "Save it as CSV in UTF-8, or as xlsx, xls, ods, Parquet or ARFF.",
            "table",
        )
    return decoded.markup if decoded.original_encoding == "utf-8" else text.encode()
