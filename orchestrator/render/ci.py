"""The report in the forms that CI systems read: SARIF, GitHub's annotations and GitLab's code quality."""

import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from rebut.core.schemas import Finding, Report
from rebut.render.words import as_json, inert, one_line

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif(report: Report) -> str:
    rules = sorted({entry.lens for entry in report.coverage} | {finding.lens for finding in report.findings})
    gaps = [{"level": "error", "message": _message(gap)} for gap in report.gaps]
    run = {
        "tool": {
            "driver": {"name": "rebut", "version": version("rebut"), "rules": [_rule(lens) for lens in rules]}
        },
        "invocations": [{"executionSuccessful": not gaps, "toolExecutionNotifications": gaps}],
        "results": [_result(finding) for finding in _unrefuted(report)],
        "properties": {"outcome": report.outcome, "rightness": report.rightness},
    }
    return as_json(json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def annotations(report: Report) -> str:
    lines = []
    for finding in _unrefuted(report):
        where = finding.head_lines
        given = {"file": finding.file, "line": where[0], "endLine": where[-1], "title": _title(finding)}
        properties = ",".join(f"{name}={_percent(str(value), ':,')}" for name, value in given.items())
        level = _level(finding).replace("note", "notice")
        lines.append(f"::{level} {properties}::{_percent(_details(finding))}\n")
    return "".join(lines + [f"::warning title=rebut gap::{_percent(gap)}\n" for gap in report.gaps])


def code_quality(report: Report) -> str:
    issues = [
        {
            "description": _title(finding),
            "check_name": f"rebut/{finding.lens}",
            "fingerprint": finding.id,
            "severity": finding.severity if finding.state == "confirmed" else "info",
            "location": {"path": finding.file, "lines": {"begin": finding.head_lines[0]}},
        }
        for finding in _unrefuted(report)
    ]
    return as_json(json.dumps(issues, indent=2))


def _unrefuted(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.state != "refuted"]


def _level(finding: Finding) -> str:
    if finding.state == "confirmed":
        return "warning" if finding.severity == "minor" else "error"
    return "warning" if finding.state == "escalated" and finding.severity != "minor" else "note"


def _title(finding: Finding) -> str:
    return one_line(
        finding.title if finding.state == "confirmed" else f"{finding.state.capitalize()}: {finding.title}"
    )


def _details(finding: Finding) -> str:
    fix = f"\nFix: {finding.fix}" if finding.fix else ""
    return f"{finding.scenario}{fix}\nEvidence: {finding.evidence} (finding {finding.id})"


def _rule(lens: str) -> dict[str, Any]:
    return {"id": lens, "shortDescription": _message(f"What rebut's {lens} lens finds")}


def _result(finding: Finding) -> dict[str, Any]:
    artifact = {"uri": quote(finding.file), "uriBaseId": "%SRCROOT%"}
    region = {"startLine": finding.head_lines[0], "endLine": finding.head_lines[-1]}
    result: dict[str, Any] = {
        "ruleId": finding.lens,
        "level": _level(finding),
        "message": _message(f"{_title(finding)}\n{_details(finding)}"),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        # GitHub follows an alert by the first of these, and by no other.
        "partialFingerprints": {"primaryLocationLineHash": f"{finding.id}:1", "rebut/v1": finding.id},
        "properties": finding.model_dump(include={"severity", "state", "evidence"}),
    }
    if fix := finding.suggestion:
        deleted = {"startLine": fix.line, "endLine": fix.end_line}
        replacement = {"deletedRegion": deleted, "insertedContent": {"text": fix.text}}
        result["fixes"] = [
            {"artifactChanges": [{"artifactLocation": artifact, "replacements": [replacement]}]}
        ]
    return result


def _message(text: str) -> dict[str, str]:
    """Even plain SARIF text has links, written [text](target)."""
    return {"text": re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", inert(text))}


def _percent(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda match: f"%{ord(match[0]):02X}", inert(text))
