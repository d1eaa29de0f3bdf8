"""Blueprints of small independent items, and models that build them."""

from rebut.building import freeze
from support.model import Call, checked
from support.projects import make_venv

OLD_TESTS = """\
import unittest

import shop


class Shop(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(shop.fee(), 5)

    def test_name(self):
        self.assertEqual(shop.NAME, "shop")
"""
PROJECT = {
    "shop/__init__.py": 'NAME = "shop"\n\n\ndef fee():\n    return 5\n',
    "tests/__init__.py": "",
    "tests/test_shop.py": OLD_TESTS,
}
QUICK = {"depth": "quick", "lens": ["correctness"], "verify": "single"}


def blueprint_text(count=1, fields=None):
    """Item n adds times{n}(), in a module of its own. `fields` holds more lines for an item, by its number."""
    numbers = range(1, count + 1)
    plan = (
        f"### I{n}: Add times{n}\n- Criteria: A{n}\n- Files: shop/m{n}.py\n{(fields or {}).get(n, '')}\n"
        for n in numbers
    )
    return "\n".join(
        [
            "# Multiples\n## Goal\nBuyers get multiples.\n## Scope\nThe shop package.\n## Requirements",
            *(f"- R{n}: Multiply by {n + 1}." for n in numbers),
            "## Architecture",
            *(f"shop/m{n}.py has times{n}(x), for R{n}." for n in numbers),
            "## Acceptance criteria",
            *(f"- A{n} (R{n}): times{n}(10) is {10 * (n + 1)}." for n in numbers),
            "## Failure modes\nNone for numbers.\n## Priorities\nCorrectness.\n## Non-goals\nDivision.\n## Plan",
            *plan,
        ]
    )


def project(repo, text, files=None):
    """The blueprint's path. The project has an environment with no pytest in it, so its tests start quickly."""
    repo.commit(PROJECT | (files or {})).write({"rebut-blueprint.md": text})
    make_venv(repo.root / ".venv")
    freeze(repo.root / "rebut-blueprint.md")
    return repo.root / "rebut-blueprint.md"


def work(files=None, **more):
    written = [{"path": path, "content": content} for path, content in (files or {}).items()]
    return Call("report_work", {"summary": "Adds a multiple.", "files": written, **more})


def number_of(request):
    return int(request.label[1].strip("Iab"))


def is_red(request):
    return request.label[2] == "red"


def red_of(n):
    return {
        f"tests/test_m{n}.py": f"import unittest\n\nfrom shop.m{n} import times{n}\n\n\n"
        "class Times(unittest.TestCase):\n    def test_ten(self):\n"
        f"        self.assertEqual(times{n}(10), {10 * (n + 1)})\n"
    }


def code_of(n, factor=None):
    return {f"shop/m{n}.py": f"def times{n}(x):\n    return x * {factor or n + 1}\n"}


def honest(request):
    return work((red_of if is_red(request) else code_of)(number_of(request)))


def passes(request):
    n = next(n for n in range(1, 9) if f"+ def times{n}(x):" in request.text)
    return checked("pass", {"file": f"shop/m{n}.py", "line": 1, "quote": f"def times{n}(x):"})
