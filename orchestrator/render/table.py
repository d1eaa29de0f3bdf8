"""Plain columns of text."""

from collections.abc import Sequence

from rebut.render.words import one_line


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
