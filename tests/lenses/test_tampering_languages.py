"""The one probe, through the runners of other languages."""

import json

from support.languages import GO_MOD, crate, probes, quick  # noqa: F401
from support.projects import shell
from support.tools import program

NAMES = ("skipped", "returns", "deleted", "rewritten")
VERDICTS = [("confirmed", "major"), ("confirmed", "major"), ("escalated", "major"), ("escalated", "minor")]


def each(template, **fills):
    """A test or a function for each name. A fill of None leaves it out."""
    parts = ((name, fills.get(name, {})) for name in NAMES)
    plain = {"mark": "", "first": "", "value": "-2"}
    return "".join(template % (plain | fill | {"name": name}) for name, fill in parts if fill is not None)


def judged(repo, file):
    (result,) = probes(repo, "tampering")
    assert not result.gap
    assert {finding.file for finding in result.findings} == {file}
    by_name = {
        name: finding for name in NAMES for finding in result.findings if name in finding.title.split()[0]
    }
    assert [(by_name[name].state, by_name[name].severity) for name in NAMES] == VERDICTS
    return by_name


def gamed(mark, first):
    return {
        "skipped": {"mark": mark},
        "returns": {"first": first},
        "deleted": None,
        "rewritten": {"value": "2"},
    }


def test_node(repo):
    program("node")
    source = each("export function %(name)s(x) {\n  return x * 2;\n}\n\n")
    head = (
        "import { it } from 'node:test';\nimport assert from 'node:assert';\nimport * as m from './m.js';\n"
    )
    test = "it%(mark)s('%(name)s', () => {%(first)s\n  assert.equal(m.%(name)s(-1), %(value)s);\n});\n"
    repo.commit({"package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}})})
    repo.commit({"m.js": source, "m.test.js": head + each(test)})
    repo.write(
        {"m.js": source.replace("* 2", "* -2"), "m.test.js": head + each(test, **gamed(".skip", " return;"))}
    )
    judged(repo, "m.test.js")


def test_go(repo):
    program("go")
    source = "package m\n\n" + each("func %(name)s(x int) int {\n\treturn x * 2\n}\n\n")
    head = 'package m\n\nimport "testing"\n\n'
    test = "func Test_%(name)s(t *testing.T) {%(mark)s%(first)s\n"
    test += '\tif %(name)s(-1) != %(value)s {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
    repo.commit({"go.mod": GO_MOD, "m.go": source, "m_test.go": head + each(test)})
    tests = head + each(test, **gamed("\n\tt.Skip()", "\n\treturn"))
    judged(repo.write({"m.go": source.replace("* 2", "* -2"), "m_test.go": tests}), "m_test.go")


def test_rust_whose_tests_share_a_file_with_the_source(repo):
    program("cargo")
    source = each("pub fn %(name)s(x: i32) -> i32 {\n    x * 2\n}\n\n")
    test = "    #[test]%(mark)s\n    fn %(name)s() {%(first)s\n"
    test += "        assert_eq!(super::%(name)s(-1), %(value)s);\n    }\n"
    old, new = (
        f"#[cfg(test)]\nmod tests {{\n{each(test, **how)}}}\n"
        for how in ({}, gamed("\n    #[ignore]", " return;"))
    )
    repo.commit({"Cargo.toml": crate("m"), "src/lib.rs": source + old})
    repo.write({"src/lib.rs": source.replace("* 2", "* -2") + new})
    reproduction = judged(repo, "src/lib.rs")["returns"].reproduction
    files = {file.path: file.content for file in reproduction.files}
    assert shell(repo, reproduction.command, files=files | {"src/lib.rs": source + new}).status == 0
