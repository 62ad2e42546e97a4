"""How the text of a cell or name is written, tidied, compared and quoted in messages."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time

_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), 0x7F, 0x9B, 0xAD, 0x200B, 0xFEFF])
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _FULL_WIDTH | str.maketrans("\u2019\u2013\u2212\u00b5\u30fb", "'--\u03bc\u00b7")


def cell_text(value: object) -> str:
    """Return a typed cell as text that reads back as the same value."""
    if isinstance(value, float):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(float(value))
    if isinstance(value, datetime):
        if value != value:  # pandas' NaT
            return ""
        return str(value.date() if value.time() == time() else value)
    return "" if value is None else str(value)


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: stray spaces, and how accents are stored."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def has_surrogate(text: str) -> bool:
    """Whether the text has a lone surrogate, which cannot be stored or sent."""
    return not text.isascii() and re.search("[\ud800-\udfff]", text) is not None


def plain(text: str) -> str:
    """Unify lookalike characters, such as dashes and full-width digits. Drop a final full stop."""
    text = text if text.isascii() else text.translate(_LOOKALIKES)
    return text[:-1] if text.endswith(".") and text[-4:-1].isalpha() else text


def loose(name: str) -> str:
    """Return a key that is equal for spellings that differ in case, spaces or underscores."""
    return re.sub("[ _]", "", unicodedata.normalize("NFKC", plain(tidy(name))).casefold())


def alphabetical(name: str) -> tuple[str, str]:
    return name.casefold(), name


def quoted(items: Iterable[object], most: int = 5) -> str:
    """Return a short list for a message."""
    shown = [repr(item[:80]) if isinstance(item, str) else str(item) for item in items]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
