"""CSV cells that stay text in a spreadsheet, and the way back."""

from __future__ import annotations

import re

# Apostrophes in front are escaped too, so that no two names share a spelling.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^\s|\s$')


def text_cell(text: str) -> str:
    """Return `text` as a CSV cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def cell_text(cell: str) -> str:
    """Take off the apostrophe that `text_cell` put on."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
