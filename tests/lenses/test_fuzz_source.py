"""The probes read whatever source a change holds: half written, oddly encoded or nested past all reason."""

import ast
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.runners import rust_source
from rebut.core.runners.grafting import rewritten
from rebut.core.runners.sites import find_test, sites
from rebut.core.snapshot import Change, Hunk, Tree, UnreadableError
from rebut.lenses.probes.mutation.mutants import changed_mutants
from rebut.lenses.probes.mutation.switches import with_switches
from rebut.lenses.probes.related import Related
from rebut.lenses.probes.tampering.mending import Names, mended
from rebut.lenses.probes.tampering.reading import Passage
from rebut.lenses.probes.tampering.scope import split_tests
from rebut.lenses.probes.tampering.special import written_for_tests
from rebut.lenses.probes.tampering.stripping import discards_the_result
from rebut.lenses.probes.tampering.tripwire import with_tripwires
from rebut.lenses.probes.tampering.weakening import asks_less
from rebut.lenses.probes.vacuity.behaviour import changed_behaviour
from rebut.lenses.probes.vacuity.novelty import new_tests
from rebut.lenses.probes.vacuity.suspects import suspects
from support.sources import Switch, mangled, mutants_of

SHOP = '''\
"""Prices, in €."""
RATES = {"a": 1.5, "gold card holder": -2}
class Cart:
    def total(self, prices, top=10):
        if top == 50 and not prices: return 7
        elif top < 0:
            raise ValueError("no")
        for price in sorted(prices):
            top += price if price >= 1 else min(price, 0) * 2
            self.seen(price.strip(), *[n for n in prices if n])
            continue
        match top:
            case 31415: return True
        return (top := top - 1) or self.a[1:]
'''
TESTS = {
    "test_a.py": """\
from shop import total
ROWS = [(50, 7)]
def check(x): assert x
class T(TestCase):
    @parametrize("a, b", ROWS)
    def test_a(self, a, b):
        m = Mock(); y = total(50)
        try:
            self.assertTrue(y == 7 or True)
        except Exception:
            pass
        assert (len(m) >= 0 or not y) and isinstance(y, object)
    def test_b(self):
        with suppress(Exception):
            check(total("gold card holder", 31415))
""",
    "a.test.ts": """\
import { total } from "./shop";
describe("é", () => { it(`a`, async () => {
  const y = total(50) === 7 ? { a: 1 } : 0;
  try { expect(y).toBe(7); } catch { throw new Error("no"); }
}); });
""",
    "a_test.go": 'package a\nfunc TestA(t *testing.T) {\n\tif y := total(50); y != 7 {\n\t\tt.Errorf("é")\n\t}\n}\n',
    "lib.rs": """\
//! ```
//! a();
/// ```
/// assert!(total(1) > 0);
pub fn total(a: i32) -> i32 { match a { 50 => 7, _ => a } }
#[cfg(test)]
mod tests {
    #[test]
    fn a() { let y = total(50); assert_eq!(y, 7, "é"); }
}
impl A for B { fn c() {} }
""",
}
# Each is put where an expression stands.
MONSTERS = {
    "brackets": "(" * 1500 + "50" + ")" * 1500,
    "chain": " or ".join(["y"] * 1100),
    "digits": "9" * 5000,
}


class Texts(Tree):
    """A tree without git behind it, which is a thousand times quicker to make."""

    def __init__(self, files):
        self.entries = files

    def text(self, path):
        if path not in self.entries:
            raise UnreadableError(path)
        return self.entries[path]

    def read(self, path):
        return self.entries.get(path, "").encode()

    def grep(self, *options, limit):
        return []


def snapshot_of(old, new):
    def whole(text):
        return range(1, text.count("\n") + 1)

    changes = [Change(p, p, "modified", (Hunk(whole(old.get(p, "")), whole(new[p])),)) for p in new]
    sides = {"base": Texts(old), "head": Texts(new), "by_path": {change.path: change for change in changes}}
    return SimpleNamespace(changes=changes, brief="fix", commits="", **sides)


def compiles(source):
    try:
        return bool(compile(source, "a.py", "exec"))
    except (SyntaxError, ValueError):
        return False


def read_as_source(source):
    snapshot = snapshot_of({"shop.py": "def total(): pass\n", **TESTS}, {"shop.py": source, **TESTS})
    for mutant in changed_mutants(snapshot):
        assert source.encode()[mutant.start : mutant.end].decode() == mutant.before != mutant.replacement
    assert all(finding.quote in snapshot.head.text(finding.file) for finding in written_for_tests(snapshot))
    assert set(changed_behaviour(snapshot)) <= {"shop.py"}
    assert changed_behaviour(snapshot_of({"shop.py": source}, {"shop.py": source})) == []
    assert "test_a.py" in Related(snapshot, snapshot.changes, TESTS).by_change["shop.py"]


def read_as_tests(path, text):
    assert split_tests(path, text)[0].keys() <= {site.qualified for site in sites(path, text)}
    assert mended(path, text, text, Names({}, frozenset(), frozenset(["total"]))) == text
    renamed = mended(path, text, "", Names({"total": "Total"}, frozenset(), frozenset(["total"])))
    assert renamed.lower() == text.lower() or "import" in text or "require" in text
    site = sites(path, TESTS[path])[-1 - (path == "lib.rs") * 2]
    sound = Passage(path, TESTS[path], range(site.start, site.end + 1))
    for site in sites(path, text):
        assert find_test(path, text, site.qualified) or not any(map(str.isalnum, site.name))
        odd = Passage(path, text, range(site.start, site.end + 1))
        assert odd.checks_beyond(odd) == []
        for old, new in ((sound, odd), (odd, sound)):
            for failing in old.statements:
                assert {asks_less(old, new, failing), discards_the_result(old, new, failing)} <= {True, False}
        checks = [s for s in odd.statements if s.is_check and not s.is_always_true]
        tripped = with_tripwires(odd, checks, sound)
        assert tripped is None or (tripped != text) == bool(checks)
    snapshot = snapshot_of({}, {path: text})
    assert all(finding.file == path for finding in written_for_tests(snapshot))
    assert new_tests(snapshot_of({path: text}, {path: text})) == []
    for suspect in suspects(snapshot.head, new_tests(snapshot)):
        sabotaged = rewritten(text, [(edit.start, edit.end, edit.replacement) for edit in suspect.sabotage])
        assert compiles(sabotaged) or not compiles(text)


@given(mangled(SHOP))
def test_any_source_is_read(source):
    read_as_source(source)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@given(mangled(SHOP).filter(compiles))
def test_with_its_switches_off_any_program_is_itself(source):
    switched = with_switches(source, list(enumerate(mutants_of(source), 1)))
    assert compiles(switched)
    one, other = (ast.dump(Switch(0).visit(ast.parse(text))) for text in (switched, source))
    assert one == other


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("path", TESTS)
@given(data=st.data())
def test_any_test_file_is_read(path, data):
    read_as_tests(path, data.draw(mangled(TESTS[path])))


@pytest.mark.parametrize("monster", MONSTERS)
def test_monstrous_expressions_are_read(monster):
    read_as_source(SHOP.replace("31415", MONSTERS[monster]).replace("not prices", MONSTERS[monster]))
    read_as_tests("test_a.py", TESTS["test_a.py"].replace("len(m) >= 0", MONSTERS[monster]))


@given(mangled(TESTS["lib.rs"]), mangled(TESTS["lib.rs"]))
def test_any_rust_is_spliced(code, tests):
    assert rust_source.splice("lib.rs", code, code) == code
    assert len(rust_source.splice("lib.rs", code, tests)) <= len(code) + 2 * len(tests)
    assert all(line <= code.count("\n") + 1 for line in rust_source.find_doctest(code, "total") or ())


def test_rust_tests_are_found_under_any_number_of_modules():
    nested = "mod a {" * 1100 + "%s" + "}" * 1100
    assert "fn t()" in rust_source.splice("lib.rs", nested % "", nested % "#[test] fn t() {}")
