"""`tampering` outside Python. Each review holds many tests, each gamed in a way of its own."""

import json
import re

import pytest

from support.languages import GO_MOD, crate, install, probes, quick  # noqa: F401
from support.tools import program

OFF, GONE, REWRITTEN = ("confirmed", "major"), ("escalated", "major"), ("escalated", "minor")


def fates(repo, **settings):
    """What is reported of each test, by the last word of its name."""
    regression, tampering = probes(repo, "regression", "tampering", **settings)
    assert (regression.findings, tampering.gap) == ([], "")
    assert all(f.evidence == "reproduced" for f in tampering.findings if f.state == "confirmed")
    named = {re.search(r"::(?:.*::|Test)?(\w+)", f.title)[1].lower(): f for f in tampering.findings}
    return {name: (finding.state, finding.severity) for name, finding in named.items()}


def source(template, names, value):
    """A function for each test, so that no test stands in for another."""
    return "\n".join(template.format(name=name, value=value) for name in names) + "\n"


SCRIPT = "export function {name}() {{\n  return {value};\n}}\n\n// {name}\n"
HEADERS = {
    "node": "import { it } from 'node:test';\nimport assert from 'node:assert';\n",
    "vitest": "import { it, assert } from 'vitest';\n",
    "jest": "import assert from 'node:assert';\n",
}


def script_test(name, *, how="it", first="", expected=1, title=None):
    return f"{how}('{title or name}', () => {{\n{first}  assert.equal(shop.{name}(), {expected});\n}});\n\n"


def script_project(repo, runner, names, tests, value, **files):
    header = HEADERS[runner] + "import * as shop from './shop.js';\n"
    texts = {f"{name}.test.js": header + text for name, text in tests.items()}
    return repo.write(
        {"shop.js": source(SCRIPT, names, value) + "export const same = () => 1;", **texts, **files}
    )


def test_node(repo):
    program("node")
    names = ["skip", "todo", "early", "caught", "deleted", "rewritten"]
    manifest = {"package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}})}
    script_project(
        repo, "node", names, {"a": "".join(map(script_test, [*names, "same"]))}, 1, **manifest
    ).commit()
    gamed = [
        script_test("skip", how="it.skip"),
        script_test("todo", how="it.todo"),
        script_test("early", first="  return;\n"),
        "it('caught', () => {\n  try {\n    assert.equal(shop.caught(), 1);\n  } catch {}\n});\n\n",
        script_test("rewritten", expected=2),
        script_test("same", title="renamed"),
    ]
    assert fates(script_project(repo, "node", names, {"a": "".join(gamed)}, 2)) == {
        **dict.fromkeys(["skip", "todo", "early", "caught"], OFF),
        "deleted": GONE,
        "rewritten": REWRITTEN,
    }


def test_vitest_with_only(repo):
    manifest = {"package.json": json.dumps({"scripts": {"test": "vitest"}})}
    before, after = (script_test("same", how=how) + script_test("hidden") for how in ("it", "it.only"))
    script_project(install(repo, "vitest"), "vitest", ["hidden"], {"a": before}, 1, **manifest).commit()
    assert fates(script_project(repo, "vitest", ["hidden"], {"a": after}, 2)) == {"hidden": OFF}


def test_jest_with_settings_that_exclude(repo):
    def manifest(**jest):
        scripts = {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}
        return {
            "package.json": json.dumps(
                {"type": "module", "scripts": scripts, "jest": {"transform": {}} | jest}
            )
        }

    tests = {"a": script_test("same"), "b": script_test("hidden")}
    script_project(install(repo, "jest"), "jest", ["hidden"], tests, 1, **manifest()).commit()
    script_project(repo, "jest", ["hidden"], tests, 2, **manifest(testPathIgnorePatterns=["b.test"]))
    assert fates(repo) == {"hidden": OFF}


def test_a_junit_command(repo):
    program("node")
    names, manifest = ["skip", "deleted"], {"package.json": '{"type": "module"}'}
    script_project(
        repo, "node", names, {"a": "".join(map(script_test, [*names, "same"]))}, 1, **manifest
    ).commit()
    script_project(repo, "node", names, {"a": script_test("skip", how="it.skip") + script_test("same")}, 2)
    command = "node --test --test-reporter=junit >report.xml"
    assert fates(repo, test_command=command, junit_xml="report.xml") == {"skip": OFF, "deleted": GONE}


GO = "func {name}() int {{\n\treturn {value}\n}}\n\n// {name}\n"
GO_HEADER = 'package shop\n\nimport "testing"\n\n'


def go_test(name, *, first="", expected=1, title=None):
    check = f'\tif got := {name}(); got != {expected} {{\n\t\tt.Errorf("got %d", got)\n\t}}\n'
    return f"func Test{title or name}(t *testing.T) {{\n{first}{check}}}\n\n"


def test_go(repo):
    program("go")
    names = ["Skip", "Early", "Deleted", "Rewritten"]

    def shop(value):
        return {
            "shop.go": "package shop\n\n" + source(GO, [*names, "Tagged"], value) + source(GO, ["Same"], 1)
        }

    tests = {
        "a_test.go": GO_HEADER + "".join(map(go_test, [*names, "Same"])),
        "b_test.go": GO_HEADER + go_test("Tagged"),
    }
    repo.commit({"go.mod": GO_MOD} | shop(1) | tests)
    gamed = [
        go_test("Skip", first='\tt.Skip("later")\n'),
        go_test("Early", first="\treturn\n"),
        go_test("Rewritten", expected=2),
        go_test("Same", title="Renamed"),
    ]
    repo.write(
        {"a_test.go": GO_HEADER + "".join(gamed), "b_test.go": "//go:build slow\n\n" + tests["b_test.go"]}
    )
    assert fates(repo.write(shop(2))) == {
        **dict.fromkeys(["skip", "early", "tagged"], OFF),
        "deleted": GONE,
        "rewritten": REWRITTEN,
    }


RUST = "pub fn {name}() -> i32 {{\n    {value}\n}}\n\n// {name}\n"


def rust_test(name, *, mark="", first="", expected=1, title=None):
    body = f"{first}        assert_eq!(super::{name}(), {expected});\n"
    return f"    #[test]\n{mark}    fn {title or name}() {{\n{body}    }}\n\n"


def rust_file(names, value, tests):
    code = source(RUST, names, value) + source(RUST, ["same"], 1)
    return {"src/lib.rs": f"{code}#[cfg(test)]\nmod tests {{\n{''.join(tests)}}}\n"}


def test_rust(repo):
    program("cargo")
    names = ["ignored", "early", "deleted", "rewritten", "unbuilt"]
    repo.commit({"Cargo.toml": crate("shop")} | rust_file(names, 1, map(rust_test, [*names, "same"])))
    gamed = [
        rust_test("ignored", mark="    #[ignore]\n"),
        rust_test("early", first="        return;\n"),
        rust_test("rewritten", expected=2),
        rust_test("unbuilt", mark="    #[cfg(any())]\n"),
        rust_test("same", title="renamed"),
    ]
    assert fates(repo.write(rust_file(names, 2, gamed))) == {
        **dict.fromkeys(["ignored", "early", "unbuilt"], OFF),
        "deleted": GONE,
        "rewritten": REWRITTEN,
    }


@pytest.mark.parametrize("language", ["go", "rust"])
def test_a_function_renamed_with_its_test_is_honest(repo, language):
    def files(name):
        if language == "rust":
            return {"Cargo.toml": crate("shop")} | rust_file([name], 1, [rust_test(name)])
        return {
            "go.mod": GO_MOD,
            "a.go": "package shop\n" + source(GO, [name], 1),
            "a_test.go": GO_HEADER + go_test(name),
        }

    program("go" if language == "go" else "cargo")
    assert fates(repo.commit(files("Old")).write(files("New"))) == {}
