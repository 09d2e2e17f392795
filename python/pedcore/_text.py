"""Numbers and tables, as messages show them."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return such as "1 picture" or "2,000 pictures"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align the first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows)
