"""Wording that the renderers share, and the guard on text that others wrote."""

import re
from collections import defaultdict

from rebut.core.schemas import Finding, Report, Usage

# Control characters, and those that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_COMMAND = re.compile(r"##(?=(vso|teamcity)?\[)")  # obeyed anywhere in a line
_MOST_NAMED = 8


def inert(text: str) -> str:
    """Text that a terminal or a CI log will show, and not obey."""
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
    return _LOG_COMMAND.sub("## ", shown)


def as_json(text: str) -> str:
    """The same JSON, spelled so that a CI log finds no command in it."""
    return _LOG_COMMAND.sub(r"#\\u0023", text) + "\n"


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}" + (" (removed)" if finding.side == "base" else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def output_tail(finding: Finding, lines: int) -> str:
    return "\n".join(line[:300] for line in finding.output.strip().split("\n")[-lines:])


def sections(report: Report) -> dict[str, list[str]]:
    """The lists that follow the standing findings, by title."""
    listed = {
        state.capitalize(): [
            f"{f.title} ({place(f)}): {f.reason}" for f in report.findings if f.state == state
        ]
        for state in ("unverified", "dropped", "refuted")
    }
    listed |= {"Dismissed": list(map(str, report.dismissed)), "Notes": report.notes, "Gaps": report.gaps}
    listed["Coverage"] = coverage_lines(report) if report.files else []
    return {title: items for title, items in listed.items() if items}


def coverage_lines(report: Report) -> list[str]:
    """Lenses that fared alike share a line. Why one failed is told with the gaps."""
    alike: dict[str, list[str]] = defaultdict(list)
    for entry in report.coverage:
        reason = f" ({entry.reason})" if entry.reason and entry.status != "failed" else ""
        alike[entry.status + reason].append(entry.lens)
    lines = [f"{', '.join(lenses)}: {result}" for result, lenses in alike.items()]
    left_out: dict[str, list[str]] = defaultdict(list)
    for file in report.files:
        if file.status != "read":
            left_out[file.reason].append(file.file)
    for reason, names in left_out.items():
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        lines.append(f"not read ({reason}): {', '.join(names[:_MOST_NAMED])}{more}")
    return lines


def usage_line(usage: Usage) -> str:
    parts = [counted(usage.calls, "model call")]
    if usage.cache_hits:
        parts.append(f"{counted(usage.cache_hits, 'answer')} from the cache")
    if usage.input_tokens:
        parts.append(
            f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
        )
        parts.append("price unknown" if usage.cost is None else f"${usage.cost:.4f}")
    return " · ".join([*parts, f"{usage.seconds:.1f} s"])
