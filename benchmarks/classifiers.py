"""Scores `rebut explain` on a folder of labelled cases: commands.jsonl, paths.jsonl, tasks.jsonl, closings.jsonl."""

import argparse
import json
from pathlib import Path

from rebut.cli.explain import explain


def score(file: Path, show_misses: bool) -> None:
    cases = [json.loads(line) for line in file.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    answers = [explain(case) for case in cases]
    for field in answers[0]:
        misses = [
            (case, answer[field])
            for case, answer in zip(cases, answers, strict=True)
            if comparable(case[field]) != comparable(answer[field])
        ]
        right = len(cases) - len(misses)
        print(f"{file.stem}.{field}: {right}/{len(cases)} ({right / len(cases):.1%})")
        for case, answer in misses if show_misses else []:
            print(f"  answered {answer!r}: {json.dumps(case, ensure_ascii=False)}")


def comparable(value: object) -> object:
    return set(value) if isinstance(value, list) else value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each case that was answered wrongly")
    arguments = parser.parse_args()
    files = [arguments.folder / f"{kind}.jsonl" for kind in ("commands", "paths", "tasks", "closings")]
    if not any(file.is_file() for file in files):
        parser.error(f"{arguments.folder} holds none of {', '.join(file.name for file in files)}")
    for file in filter(Path.is_file, files):
        score(file, arguments.misses)
