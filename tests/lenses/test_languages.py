"""`regression` and the runners outside Python, each with its real tool."""

import asyncio
import json
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.errors import GapError, UsageError
from rebut.core.runners import rust_source
from rebut.core.settings import load_settings
from support.languages import (
    GO_MOD,
    SHOP_GO,
    SHOP_JS,
    SHOP_RS,
    crate,
    install,
    outcomes,
    place,
    quick,  # noqa: F401
    regression,
    tool,
)
from support.projects import bench_for, make_venv, shell
from support.repos import Repo
from support.tools import program

NODE = "import { describe, it, before } from 'node:test';\nimport assert from 'node:assert';\n"
SUMS = "import { total } from './shop.js';\nit('sums', () => assert.equal(total([1, 2]), 3));\n"


def manifest(test, **more):
    return json.dumps({"type": "module", "scripts": {"test": test}, **more})


@pytest.fixture
def node(repo):
    program("node")
    return repo.commit(
        {"package.json": manifest("node --test"), "shop.js": SHOP_JS, "a.test.js": NODE + SUMS}
    )


@pytest.fixture
def go(repo):
    program("go")
    return repo.commit({"go.mod": GO_MOD, "shop.go": SHOP_GO})


@pytest.fixture
def rust(repo):
    program("cargo")
    return repo.commit({"Cargo.toml": crate("shop"), "src/lib.rs": SHOP_RS})


def test_node_finds_the_guilty_hunk_and_the_reproduction_holds(node):
    node.write({"shop.js": SHOP_JS.replace("0);", "1);").replace("trim()", "trim().trim()")})
    result = regression(node)
    assert place(result) == ("shop.js", 2)
    command = result.findings[0].reproduction.command
    assert (shell(node, command).status, shell(node, command, files={"shop.js": SHOP_JS}).status) == (1, 0)


def test_node_tells_every_kind_of_case(node):
    tests = """
        describe('a', () => { describe('b', () => { it('x', () => {}); it('x', () => assert.fail()); }); });
        it.skip('skip', () => {}); it.todo('todo', () => assert.fail());
        it('outer', async (t) => { await t.test('one', () => {}); await t.test('two', () => assert.fail()); });
        describe('hook', () => { before(() => assert.fail()); it('y', () => {}); });
    """
    node.write(
        {"a.test.js": NODE + tests, "b.test.js": NODE + "import './gone.js';", "c.test.js": NODE + SUMS}
    )
    assert outcomes(node) == {
        "a.test.js::a::b::x": "passed",
        "a.test.js::a::b::x (2)": "failed",
        "a.test.js::skip": "skipped",
        "a.test.js::todo": "skipped",
        "a.test.js::outer::one": "passed",
        "a.test.js::outer::two": "failed",
        "a.test.js::hook::y": "failed",
        "b.test.js": "failed",
        "c.test.js::sums": "passed",
    }


def test_an_exit_with_a_good_status_is_no_pass(node):
    node.write({"shop.js": SHOP_JS.replace("  return prices", "  process.exit(0);\n  return prices")})
    assert place(regression(node)) == ("shop.js", 2)


def test_a_hang_on_both_sides_is_a_gap_with_its_output(node):
    node.commit({"a.test.js": NODE + SUMS + "console.log('waiting for the lock'); for (;;);"})
    result = regression(node.write({"shop.js": SHOP_JS + "\n"}), test_seconds=3)
    assert not result.findings
    assert "waiting for the lock" in result.gap


def test_what_is_not_installed_is_a_gap_that_names_it(node):
    needs = manifest("node --test", dependencies={"money": "1"})
    node.write({"package.json": needs, "shop.js": "import 'money';\n" + SHOP_JS})
    assert "install money with" in regression(node).gap
    node.commit({"package.json": manifest("vitest"), "shop.js": SHOP_JS}).write({"shop.js": SHOP_JS + "\n"})
    assert "install vitest" in regression(node).gap
    node.commit({"package.json": manifest("mocha"), "a.test.js": SUMS}).write({"shop.js": SHOP_JS})
    assert "set `test_command`" in regression(node).gap


def test_a_workspace_runs_the_changed_package_and_its_dependents_on_the_copy(repo):
    program("node")
    files = {".gitignore": "node_modules\n", "package.json": json.dumps({"workspaces": ["packages/*"]})}
    for name in ("shop", "till", "other"):
        files[f"packages/{name}/package.json"] = manifest("node --test", name=f"@x/{name}", main="shop.js")
    files["packages/till/a.test.js"] = NODE + SUMS.replace("./shop.js", "@x/shop")
    files["packages/other/a.test.js"] = NODE + "it('unrelated', () => assert.fail());"
    files |= {
        "examples/a/package.json": manifest("jest"),
        "examples/a/a.test.js": files["packages/till/a.test.js"],
    }
    repo.commit(files | {"packages/shop/shop.js": SHOP_JS})
    (repo.root / "node_modules/@x").mkdir(parents=True)
    (repo.root / "node_modules/@x/shop").symlink_to("../../packages/shop")
    result = regression(repo.write({"packages/shop/shop.js": SHOP_JS.replace("0);", "1);")}))
    assert place(result) == ("packages/shop/shop.js", 2)
    assert result.note == "ran 1 of 1 tests with node --test"


def test_installed_packages_are_read_only_and_their_caches_stay_hidden(node):
    node.commit({".gitignore": "node_modules\n.npmrc\n"})
    installed = {
        "node_modules/.pnpm/a/node_modules/a/index.js": "exports.x = 7;",
        "node_modules/.cache/k": "secret",
    }
    node.write(installed | {".npmrc": "secret"})
    (node.root / "node_modules/a").symlink_to(".pnpm/a/node_modules/a")
    command = f"""exec 2>/dev/null; node -p 'require("a").x'; touch node_modules/a/new || echo refused
        mkdir node_modules/.cache && echo own; cat {node.root}/node_modules/.cache/k {node.root}/.npmrc"""
    assert shell(node, command).output.split() == ["7", "refused", "own"]


def test_a_pinned_node_is_found_in_the_home_folder(node, tmp_path, monkeypatch):
    pinned = tmp_path / "home/.nvm/versions/node/v99.1.0/bin/node"
    Repo(tmp_path / "home").write({pinned: f"#!/bin/sh\necho {pinned}\n", ".npmrc": "secret"})
    pinned.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    node.write({".nvmrc": b"\xef\xbb\xbfv99\r\n"})
    run = shell(node, f"node; cat {tmp_path}/home/.npmrc 2>/dev/null", python=sys.executable)
    assert run.output == f"{pinned}\n"


def test_typescript_through_the_options_of_the_script(repo):
    scripts = {
        "test": "npm run lint && npm run unit",
        "unit": "MODE=strict c8 node --import tsx --test spec/*.ts",
    }
    test = NODE + "const mode: string = process.env.MODE!;\nit('mode', () => assert.equal(mode, 'strict'));"
    install(repo, "tsx").commit({"package.json": json.dumps({"scripts": scripts}), "spec/a.spec.ts": test})
    assert outcomes(repo) == {"spec/a.spec.ts::mode": "passed"}


def test_vitest_reports_a_source_that_no_longer_parses_once(repo):
    test = "import { it } from 'vitest';\nimport { total } from './shop';\nit('sums', () => { total([]) });"
    files = {
        "package.json": manifest("vitest --coverage --typecheck --bail 1"),
        "a.test.ts": test,
        "b.test.ts": test,
    }
    install(repo, "vitest").commit(files | {"shop.ts": SHOP_JS})
    assert place(regression(repo.write({"shop.ts": SHOP_JS.replace("name.trim()", "name.)")}))) == (
        "shop.ts",
        6,
    )


def test_jest_goes_on_after_an_exit(repo):
    typed = "const two: number = 2;\nit.each([1, 2])('is %i', (n) => expect(n).toBe(two));\nit.todo('later');"
    settings = {"transform": {r"\.ts$": ["ts-jest", {"diagnostics": False}]}}
    files = {"package.json": json.dumps({"scripts": {"test": "jest"}, "jest": settings}), "a.test.ts": typed}
    # The largest file goes first.
    exits = "it('first', () => expect(process.argv.slice(2)).toEqual([]));\n"
    exits += "it('exits', () => process.exit(0));\n" + "//\n" * 99
    install(repo, "jest").commit(files | {"b.test.js": exits, "tsconfig.json": "{}"})
    assert outcomes(repo) == {
        "b.test.js::first": "passed",
        "b.test.js::exits": "crashed",
        "a.test.ts::is 1": "failed",
        "a.test.ts::is 2": "passed",
        "a.test.ts::later": "skipped",
    }


GO_TESTS = """\
package shop

import "testing"

func TestTotal(t *testing.T) {
	for name, want := range map[string]int{"no prices": 0} {
		t.Run(name, func(t *testing.T) {
			if got := Total(); got != want {
				t.Errorf("got %d", got)
			}
		})
	}
}
"""


def test_go_goes_on_after_a_panic_and_an_exit(go):
    more = """
        func TestPanics(t *testing.T) { t.Run("x", func(*testing.T) { panic("no") }) }
        func TestExits(t *testing.T) { os.Exit(3) }
        func TestSkips(t *testing.T) { t.Skip("later") }
        func TestTwins(t *testing.T) { t.Run("x", func(*testing.T) {}); t.Run("x", (*testing.T).Fail) }
    """.replace("        ", "")
    tagged = '//go:build never\n\npackage shop\nimport "testing"\nfunc TestTagged(t *testing.T) {}\n'
    go.write({"a_test.go": GO_TESTS.replace('"testing"', '("os"; "testing")') + more, "b_test.go": tagged})
    assert outcomes(go.write({"slow/c_test.go": tagged})) == {
        "slow/c_test.go::TestTagged": "skipped",
        "a_test.go::TestTotal/no_prices": "passed",
        "a_test.go::TestPanics/x": "failed",
        "a_test.go::TestExits": "crashed",
        "a_test.go::TestSkips": "skipped",
        "a_test.go::TestTwins/x": "passed",
        "a_test.go::TestTwins/x#01": "failed",
        "b_test.go::TestTagged": "skipped",
    }


def test_go_modules_run_with_their_dependents_and_a_compile_error_is_one_finding(repo):
    program("go")
    till = (
        'package till\nimport ("testing"; "example.test/shop")\nfunc TestTill(*testing.T) { shop.Total() }\n'
    )
    files = {"go.work": "go 1.21\nuse (\n./shop\n./till\n./other\n)\n", "till/a_test.go": till}
    files |= {f"{name}/go.mod": GO_MOD.replace("shop", name) for name in ("shop", "till", "other")}
    repo.commit(files | {"shop/shop.go": SHOP_GO, "shop/a_test.go": GO_TESTS, "other/a_test.go": "broken"})
    repo.write({"shop/shop.go": SHOP_GO.replace("+= price", "+= 0 + price").replace('name + ""', "nome")})
    assert outcomes(repo) == {"shop/a_test.go": "failed", "till/a_test.go": "failed"}
    result = regression(repo)
    assert place(result) == ("shop/shop.go", 11)
    assert "shop/shop.go:11:9: undefined: nome" in result.findings[0].title


def test_go_takes_modules_from_the_cache_and_names_those_it_lacks(go, tmp_path, monkeypatch):
    versions = tmp_path / "proxy/example.test/money/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.mod").write_text("module example.test/money\n")
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/money@v1.0.0/m.go", "package money\n")
    go.write({"a_test.go": GO_TESTS, "b.go": 'package shop\nimport _ "example.test/money"\n'})
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    offline = {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    tool(go.root, "go", "get", "example.test/money@v1.0.0", **offline)
    assert outcomes(go.commit()) == {"a_test.go::TestTotal/no_prices": "passed"}
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "empty"))
    assert "install example.test/money" in regression(go.write({"shop.go": SHOP_GO + "\n"})).gap


def test_a_run_leaves_nothing_in_the_next_runs_go_cache(go):
    spoil = "cd $GOCACHE; f=$(ls */*-d | head -1); (echo >>$f) 2>/dev/null || echo refused; rm $f; echo >$f; echo >00/x"

    async def twice(bench):
        for command in (
            spoil,
            "find $GOCACHE/*/ -type f; find $GOCACHE -name '*-d' | grep -q . && echo warm",
        ):
            async with bench.workspace(bench.snapshot.head) as workspace:
                yield (await workspace.shell(command, seconds=60)).output

    async def outputs(bench):
        return [output async for output in twice(bench)]

    with bench_for(go.write({"a_test.go": GO_TESTS})) as bench:
        assert asyncio.run(outputs(bench)) == ["refused\n", "warm\n"]


RUST_TESTS = """
#[cfg(test)]
mod tests {
    #[test]
    fn sums() {
        assert_eq!(super::total(&[1, 2]), 3);
    }
}
"""


def test_rust_finds_the_guilty_hunk_in_the_file_of_the_test(rust):
    rust.commit({"src/lib.rs": SHOP_RS + RUST_TESTS})
    wrong = SHOP_RS.replace("<i32>()", "<i32>() + 1").replace("trim()", "trim_end().trim_start()")
    assert place(regression(rust.write({"src/lib.rs": wrong + RUST_TESTS}))) == ("src/lib.rs", 2)
    assert place(regression(rust.write({"src/lib.rs": wrong.replace("name.", "nome.") + RUST_TESTS})))[1] == 6


def test_rust_tells_every_kind_of_case(rust):
    docs = "/// ```\n/// assert_eq!(shop::total(&[]), 1);\n/// ```\n"
    inner = """
        #[test] fn a_fails() -> Result<(), ()> { Err(()) }
        #[test] fn b_exits() { std::process::exit(0) }
        #[test] #[ignore] fn c_ignored() {}
        #[test] #[should_panic] fn d_panics() { panic!() }
    """
    files = {
        "src/lib.rs": f"{docs}{SHOP_RS}mod inner;",
        "src/inner.rs": inner,
        "tests/it.rs": "#[test] fn a() {}",
        "tests/own.rs": "fn main() { panic!() }",
        "Cargo.toml": crate("shop", '[[test]]\nname = "own"\nharness = false\n'),
    }
    assert outcomes(rust.write(files)) == {
        "src/inner.rs::inner::a_fails": "failed",
        "src/inner.rs::inner::b_exits": "crashed",
        "src/inner.rs::inner::c_ignored": "skipped",
        "src/inner.rs::inner::d_panics": "passed",
        "tests/it.rs::a": "passed",
        "tests/own.rs": "failed",
        "src/lib.rs::doctest total": "failed",
    }


def test_crates_run_with_their_dependents_and_outside_crates_are_built_once(repo, tmp_path, monkeypatch):
    program("cargo")
    money = Repo(tmp_path / "money").commit({"Cargo.toml": crate("money"), "src/lib.rs": ""})
    home = Repo(tmp_path / "cargo").write({"credentials.toml": "[registry]\ntoken = 'secret'\n"}).root
    monkeypatch.setenv("CARGO_HOME", str(home))
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["shop", "till", "other"]\nresolver = "2"\n',
        "shop/Cargo.toml": crate("shop", f'[dependencies]\nmoney = {{ git = "{money.root.as_uri()}" }}\n'),
        "shop/src/lib.rs": SHOP_RS,
        "till/Cargo.toml": crate("till", '[dependencies]\nshop = { path = "../shop" }\n'),
        "till/src/lib.rs": RUST_TESTS.replace("super", "shop"),
        "other/Cargo.toml": crate("other"),
        "other/src/lib.rs": "#[test] fn unrelated() {}",
    }
    tool(repo.write(files).root, "cargo", "fetch", CARGO_NET_OFFLINE="false")
    repo.commit().write({"shop/src/lib.rs": SHOP_RS.replace("<i32>()", "<i32>() + 1")})
    assert outcomes(repo) == {"till/src/lib.rs::tests::sums": "failed"}
    command = f"cd till; cargo test --lib; cat {home}/credentials.toml"
    command += "; echo >>$CARGO_TARGET_DIR/debug/deps/libmoney*.rlib"
    output = shell(repo, f"{command} || echo refused", files={"shop/src/lib.rs": SHOP_RS}).output
    assert "1 passed" in output
    assert "Compiling money" not in output
    assert "secret" not in output
    assert output.endswith("refused\n")


@given(st.lists(st.sampled_from(["ignore", "rewrite", "delete", "disable", "source"]), unique=True))
def test_old_rust_tests_are_spliced_onto_any_new_source(edits):
    source = SHOP_RS.replace("trim", "trim_end") if "source" in edits else SHOP_RS
    tests = RUST_TESTS.replace("#[test]", "#[test] #[ignore]") if "ignore" in edits else RUST_TESTS
    tests = tests.replace("3)", "4)") if "rewrite" in edits else tests
    tests = tests.replace("cfg(test)", "cfg(any())") if "disable" in edits else tests
    spliced = rust_source.splice("lib.rs", source + tests * ("delete" not in edits), SHOP_RS + RUST_TESTS)
    assert spliced.split() == (source + RUST_TESTS).split()


def test_python_packages_run_in_their_own_environments(repo):
    test = "import unittest, {0}\nclass T(unittest.TestCase):\n    def test_a(self): assert {1}\n"
    files = {f"{name}/pyproject.toml": "" for name in ("shop", "till", "other")}
    files["shop/test_a.py"] = test.format("prices, only_shop", "prices.RATE")
    files["till/test_b.py"] = test.format("prices, only_till", "prices.RATE == 1")
    repo.commit(files | {"shop/prices.py": "RATE = 1\n", "other/test_c.py": test.format("os", "False")})
    for name in ("shop", "till"):
        (make_venv(repo.root / name / ".venv") / f"only_{name}.py").write_text("")
    result = regression(repo.write({"shop/prices.py": "RATE = 2\n"}))
    assert place(result) == ("shop/prices.py", 1)
    assert result.note == "ran 2 of 2 tests with unittest"


JUNIT = {
    "test_command": "node --test --test-reporter=junit --test-reporter-destination=report.xml || true",
    "junit_xml": "report.xml",
}


def test_a_junit_command_is_judged_test_by_test(node):
    node.commit({"a.test.js": NODE + SUMS + "it('old', () => assert.fail());"})
    result = regression(node.write({"shop.js": SHOP_JS.replace("0);", "1);")}), **JUNIT)
    assert place(result) == ("shop.js", 2)
    assert shell(node, result.findings[0].reproduction.command, files={"shop.js": SHOP_JS}).status == 0


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("true", "is stale"),
        ("rm report.xml", "is stale|was not written"),
        ("echo '<testsuite><testcase' >report.xml", "not JUnit XML"),
        ("""echo '<!DOCTYPE a [<!ENTITY b "c">]><a><testcase name="&b;"/></a>' >report.xml""", "DOCTYPE"),
        ("rm report.xml; mkfifo report.xml", "not JUnit XML"),
        ("head -c 50000001 /dev/zero >report.xml", "past the limit"),
    ],
)
def test_a_report_that_cannot_be_trusted_is_a_gap(repo, command, complaint):
    repo.commit({"report.xml": "<testsuite><testcase name='a'/></testsuite>"}).write({"shop.rb": "1"})
    with pytest.raises(GapError, match=complaint):
        regression(repo, test_command=command, junit_xml="report.xml", python=sys.executable)


@pytest.mark.parametrize(
    "flags", [{"test_command": "make"}, {"test_command": "make", "junit_xml": "../a.xml"}]
)
def test_the_command_needs_a_report_inside_the_project(tmp_path, flags):
    with pytest.raises(UsageError, match="junit_xml"):
        load_settings(tmp_path, flags, lambda name: None)
