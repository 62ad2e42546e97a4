"""Turn the bytes of a text file into UTF-8."""

import re

from consift.errors import InputError

# Each further candidate makes chardet misread some short files in these.
_CODE_PAGES = ["cp1252", "gb18030", "cp932"]
_WIDE_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_NOT_A_TABLE = re.compile(
    rb"%PDF|\x89PNG|\x1f\x8b|\s*(?:<\?xml|<!doctype|<html|<table|\[?\s*\{\s*\")", re.I
)


def as_utf8(content: bytes) -> bytes:
    if b"\0" in content[:4] or content.startswith((b"\xff\xfe", b"\xfe\xff")):
        content = _recoded(content, content[:4096], _WIDE_ENCODINGS)
    elif not content.isascii() and not _is_utf8(content):
        # A table is mostly digits, which drown the few words that tell code pages apart.
        first = next(re.finditer(rb"[\x80-\xff]", content)).start()
        words = re.split(rb"[\x00-,;]+", content[max(first - 100, 0) : first + 200_000])
        evidence = b" ".join(word for word in words if not word.isascii())
        content = _recoded(content, evidence, _CODE_PAGES)
    if _NOT_A_TABLE.match(content[:200]) or len(re.findall(rb"[\1-\6]", content[:4096])) > 2:
        raise _not_a_table()
    return content.removeprefix(b"\xef\xbb\xbf")


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _recoded(content: bytes, evidence: bytes, encodings: list[str]) -> bytes:
    import chardet

    found = chardet.detect(
        evidence,
        include_encodings=encodings,
        no_match_encoding=encodings[0],
        empty_input_encoding=encodings[0],
        compat_names=False,
    )
    try:
        return content.decode(found["encoding"] or "ascii").encode()
    except UnicodeError:
        raise _not_a_table() from None


def _not_a_table() -> InputError:
    return InputError(
        "The file is not a table in a format or encoding that Consift reads. "
        "Save it as CSV in UTF-8, or as xlsx, xls, ods, Parquet or ARFF.",
        "table",
    )
