"""The report: one page with every table and figure."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from html import escape

from pedcore import __version__, instruction_set
from pedcore.study.cells import Cell, Study
from pedcore.study.plan import StudyPlan

_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em; color: #222 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .9em; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
small { color: #666; display: block; white-space: nowrap }
img { max-width: 100% }
"""
#: The most miss rate that a filter may add, and the least that it must gain, to be advised.
_AFFORDABLE, _WORTHWHILE = 0.02, 1.1


def render(study: Study, plan: StudyPlan, captions: Mapping[str, str]) -> str:
    """Return the page, which shows the picture files that `captions` names."""
    timed = not math.isnan(study.cells[0].seconds)
    method = (
        f"{'Quick mode: ' if plan.quick else ''}{len(plan.data)} images with {plan.data.people} people, sought from "
        f"{plan.first.min_height:g} pixels. Each cell has the miss rate at one false positive per image, on which one "
        f"person is {1 / plan.data.people:.3f}. "
    )
    if timed:
        method += f"Times are means over {len(plan.timed)} of the images, on one thread, with {instruction_set()}."
    else:
        method += "Nothing was timed."
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>Filtering study</title>',
        f"<style>{_STYLE}</style>\n<h1>Filtering study</h1>\n<p>pedcore {__version__}. {method}</p>",
    ]
    if timed and plan.filters:
        parts.append(f"<h2>The fastest filter that adds at most {_AFFORDABLE} to the miss rate</h2>\n<ul>")
        parts += [f"<li><b>{escape(model)}</b>: {_advice(study, model)}</li>" for model in plan.detectors]
        parts.append("</ul>")
    at_scale = f", at scale factor {plan.scales[0]:g}" if any(cell.scale for cell in study.cells) else ""
    parts += [
        _table("Table I: scale factors", study.table(1), lambda cell: f"{cell.scale:g}" if cell.scale else "none"),
        _table(f"Table II: filters by discard range{at_scale}", study.table(2), _filter_name),
        _table(f"Table III: filters as given and in pairs{at_scale}", study.table(3), _filter_name),
    ]
    for name, caption in captions.items():
        parts.append(f'<h2>{escape(caption)}</h2>\n<img src="{name}" alt="{escape(caption)}">')
    return "\n".join([*parts, "</html>\n"])


def _filter_name(cell: Cell) -> str:
    return f"{cell.filter}, {cell.setting}"


def _advice(study: Study, model: str) -> str:
    cells = [cell for cell in study.cells if cell.model == model and cell.cost <= _AFFORDABLE]
    best = max(cells, key=lambda cell: cell.speedup)
    if best.speedup < _WORTHWHILE:
        return f"none is {_WORTHWHILE} times as fast as no filter."
    setting = escape(repr(best.detector.filter))
    return f"<code>{setting}</code> is {best.speedup:.1f} times as fast, for {best.cost:+.3f}."


def _table(title: str, cells: list[Cell], row_name: Callable[[Cell], str]) -> str:
    if not cells:
        return ""
    empty = dict.fromkeys((cell.model for cell in cells), "<td></td>")
    rows: dict[str, dict[str, str]] = {}
    for cell in cells:
        rows.setdefault(row_name(cell), dict(empty))[cell.model] = _cell(cell)
    heads = "".join(f"<th>{escape(model)}</th>" for model in empty)
    lines = [f"<tr><th>{escape(name)}</th>{''.join(row.values())}</tr>" for name, row in rows.items()]
    return "\n".join([f"<h2>{title}</h2>\n<table>\n<tr><td></td>{heads}</tr>", *lines, "</table>"])


def _cell(cell: Cell) -> str:
    notes = [f"{cell.discarded:.0%} discarded"] if cell.filter else []
    if not math.isnan(cell.seconds):
        share = cell.scoring_seconds / cell.seconds
        gain = f"{cell.speedup:.2f}&times; as fast" if cell.filter else f"{share:.0%} of it scoring"
        notes.append(f"{1000 * cell.seconds:.1f} ms, {gain}")
    if cell.published is not None:
        notes.append(f"published: {cell.published:.2f}")
    cost = f" ({cell.cost:+.3f})" if cell.filter else ""
    return f"<td><b>{cell.miss_rate:.3f}</b>{cost}{''.join(f'<small>{note}</small>' for note in notes)}</td>"
