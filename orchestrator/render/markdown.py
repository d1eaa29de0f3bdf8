"""The report as GitHub-flavoured Markdown."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import PurePosixPath

from rebut.core.filekinds import is_code
from rebut.core.schemas import Finding, Report
from rebut.render.words import counted, inert, one_line, output_tail, place, sections, usage_line

_CODE_SPAN = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]|^[-+=]|(?<=^\d)[.)]")
# Mentions, issue references and bare addresses become links even when escaped; an invisible joiner parts them.
_AUTOLINK = re.compile(r"(@|#(?=\d)|:(?=//)|\bwww(?=\.))")
_LOG_COMMAND = re.compile(r"^(\s*)::", re.MULTILINE)
_OUTPUT_LINES = 30


def markdown(report: Report, limit: int | None = None) -> str:
    """Past `limit` characters, whole findings and lists are left out, and it says so."""
    parts = [
        f"## rebut: {escape(report.target)}, {counted(len(report.files), 'file')}\n\n**{escape(report.summary)}**"
    ]
    body = [*map(finding_section, report.standing), *starmap(list_section, sections(report).items())]
    room = (limit or sys.maxsize) - len(parts[0]) - 500
    for part in body:
        if len(part) + 2 <= room:
            parts.append(part)
            room -= len(part) + 2
    if left_out := len(body) + 1 - len(parts):
        parts.append(f"{counted(left_out, 'part')} did not fit here; the full report has them.")
    return "\n\n".join([*parts, escape(usage_line(report.usage))]) + "\n"


def finding_section(finding: Finding) -> str:
    where = f"At {escape(place(finding))} · {escape(', '.join(finding.lenses))} · `{finding.id}`"
    diff = [fenced("\n".join(row.mark + row.text for row in finding.diff), "diff")] if finding.diff else []
    return "\n\n".join([f"### {_heading(finding)}", where, *diff, *_details(finding)])


def list_section(title: str, items: Sequence[str]) -> str:
    return "\n".join([f"### {title}\n", *(f"- {escape(item)}" for item in items)])


def comment(finding: Finding) -> str:
    """For a pull request, where the comment stands at its lines."""
    text = finding.suggestion.text if finding.suggestion else None
    offered = [fenced(text, "suggestion")] if text is not None and inert(text) == text else []
    return "\n\n".join([f"**{_heading(finding)}**", *offered, *_details(finding)])


def escape(text: str) -> str:
    """One line that shows as written. Code spans are kept, as nothing inside one is markup."""
    parts = _CODE_SPAN.split(one_line(text))
    for at in range(0, len(parts), 2):
        plain = _MARKUP.sub(r"\\\g<0>", _AUTOLINK.sub("\\1\u2060", parts[at]))
        parts[at] = plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return "".join(parts)


def fenced(text: str, language: str = "") -> str:
    shown = inert(text).rstrip()
    if language != "suggestion":  # which must stay exact, and goes to no log
        shown = _LOG_COMMAND.sub("\\1\u2060::", shown)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join(filter(None, [fence + language, shown, fence]))


def _heading(finding: Finding) -> str:
    return f"{finding.severity.capitalize()}, {finding.state}: {escape(finding.title)}"


def _details(finding: Finding) -> Iterator[str]:
    yield f"**Scenario.** {escape(finding.scenario)}"
    for title in finding.other_titles:
        yield f"**Also.** {escape(title)}"
    if finding.fix:
        yield f"**Fix.** {escape(finding.fix)}"
    yield f"**Evidence: {finding.evidence}.** {escape(finding.reason)}"
    if reproduction := finding.reproduction:
        yield f"<details><summary>Reproduction: <code>rebut replay {finding.id}</code></summary>"
        for file in reproduction.files:
            yield f"File {escape(file.path)}:\n\n{fenced(file.content, _language(file.path))}"
        yield fenced(f"$ {reproduction.command}\n{output_tail(finding, _OUTPUT_LINES)}")
        if finding.patch:
            yield f"It passes with this patch:\n\n{fenced(finding.patch, 'diff')}"
        yield "</details>"


def _language(path: str) -> str:
    suffix = PurePosixPath(path).suffix[1:]
    return suffix if suffix.isalnum() and is_code(path) else ""
