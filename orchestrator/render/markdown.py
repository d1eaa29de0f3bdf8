"""The report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from rebut.core.schemas import Finding, Report
from rebut.render.words import counted, coverage_lines, inert, one_line, output_tail, place, usage_line

_CODE_SPAN = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]|^[-+=]|(?<=^\d)[.)]")
# Mentions, issue references and bare addresses become links even when escaped; an invisible joiner parts them.
_AUTOLINK = re.compile(r"(@|#(?=\d)|:(?=//)|\bwww(?=\.))")
_OUTPUT_LINES = 30


def markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def escape(text: str) -> str:
    """One line that shows as written. Code spans are kept, as nothing inside one is markup."""
    parts = _CODE_SPAN.split(one_line(text))
    for at in range(0, len(parts), 2):
        plain = _MARKUP.sub(r"\\\g<0>", _AUTOLINK.sub("\\1\u2060", parts[at]))
        parts[at] = plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return "".join(parts)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{inert(text).rstrip()}\n{fence}"


def finding_blocks(finding: Finding) -> Iterator[str]:
    """All of a finding but its title and its place."""
    yield f"**Scenario.** {escape(finding.scenario)}"
    for title in dict.fromkeys(account.title for account in finding.merged if account.title != finding.title):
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


def _blocks(report: Report) -> Iterator[str]:
    yield f"## rebut: {escape(report.target)}, {counted(len(report.files), 'file')}"
    yield f"**{escape(report.summary)}**"
    for finding in report.findings:
        if finding.state in ("confirmed", "escalated"):
            yield f"### {finding.severity.capitalize()}, {finding.state}: {escape(finding.title)}"
            yield f"At {escape(place(finding))} · {escape(', '.join(finding.lenses))} · `{finding.id}`"
            if finding.excerpt:
                yield fenced("\n".join(finding.excerpt.values()), _language(finding.file))
            yield from finding_blocks(finding)
    for state in ("unverified", "dropped", "refuted"):
        listed = [finding for finding in report.findings if finding.state == state]
        yield from _section(state.capitalize(), [f"{f.title} ({place(f)}): {f.reason}" for f in listed])
    yield from _section("Gaps", report.gaps)
    yield from _section("Coverage", coverage_lines(report) if report.files else [])
    yield escape(usage_line(report.usage))


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"### {title}"
        yield "\n".join(f"- {escape(item)}" for item in items)


def _language(path: str) -> str:
    suffix = PurePosixPath(path).suffix[1:]
    return suffix if suffix.isalnum() else ""
