"""Which commands execute tests, and whether all of them."""

import re
from typing import Literal

from rebut.gates.reading.arguments import SHELLS, after_options, program, split, word_set

Scope = Literal["whole", "part"] | None

_NODE_LIKE = (
    "-t --testNamePattern -g --grep -f --fgrep --filter --test-name-pattern --test-only --spec --shard"
)
# Programs; the words that make them test ("" when they always do); options that stop them; options that select.
_TABLE = (
    ("pytest py.test", "", "--collect-only --co --collectonly --fixtures --fixtures-per-test --markers -V "
     "--setup-plan --setup-only --cache-show", "-k -m --lf --last-failed --deselect --ignore --sw --testmon"),
    ("unittest nose2 nosetests nose doctest trial twisted.trial ward green ptw testthat runtests", "", "", "-k"),
    ("behave robot cucumber cucumber-js", "", "--dry-run --dryrun -d", "-t --tags -n --name -i --include"),
    ("jest", "", "--listTests --showConfig --clearCache --init",
     "-t --testNamePattern --testPathPattern --testPathPatterns -o --onlyChanged --changedSince --shard"),
    ("vitest mocha _mocha ava tap tape uvu jasmine qunit testcafe nightwatch wdio wtr", "",
     "--dry-run --list-reporters --list-interfaces", _NODE_LIKE + " --changed --project -m --match"),
    ("rspec", "", "--dry-run --init -v", "-e --example -t --tag --only-failures -n --next-failure"),
    ("phpunit pest paratest simple-phpunit behat", "", "--list-tests --list-groups --list-suites --list-tests-xml "
     "--generate-configuration --migrate-configuration --init", "--filter --group --testsuite"),
    ("ctest", "", "-N --show-only --print-labels --list-presets", "-R -E -L -I --tests-regex --rerun-failed"),
    ("bats prove busted shellspec Invoke-Pester", "", "--count --dry --list", "-f --filter"),
    ("gotestsum ginkgo", "", "-list --dry-run", "-run --focus"),
    ("go richgo", "test", "-list -c -n", "-run -skip -short -fuzz"),
    ("cargo cross", "test t nextest tarpaulin llvm-cov", "--no-run --list",
     "-p --package --test --lib --bin --doc -E --ignored --skip"),
    ("dotnet", "test vstest", "--list-tests -t", "--filter"),
    ("deno bun", "test", "--no-run", _NODE_LIKE),
    ("playwright", "test", "--list", _NODE_LIKE + " --last-failed --project"),
    ("cypress codecept codeceptjs stestr phpspec", "run", "", "-s --spec"),
    ("karma", "start run", "", ""),
    ("swift", "test", "--list-tests -l", "--filter --skip"),
    ("manage.py django django-admin", "test", "", "-k --tag"),
    ("rails artisan", "test t test:system test:all test:models spec", "--list-tests", "-n --name --filter"),
    ("mix flutter dart zig stack cabal lein meson ng react-scripts craco forge hardhat truffle gleam hatch sbt "
     "crystal dune rebar3 setup.py bazel bazelisk buck2 pants terraform tofu helm molecule opa wasm-pack nimble "
     "ember vue-cli-service fastlane colcon Pkg elm-test dbt xmake",
     "test runtest eunit ct spec testOnly coverage test:unit", "--list --dry-run --no-run-tests --list-tests",
     "--only --failed --stale --name --plain-name --test_filter --match-test --include"),
    ("xcodebuild", "test test-without-building", "-dry-run", ""),
)  # fmt: skip
_RUNNERS = {name: rule for names, *rule in _TABLE for name in names.split()}
_NOT_A_RUN = word_set("list init bench archive show-config report clean help build bootstrap")
_LISTING = word_set("--listTests --list --collect-only --co --showConfig --clearCache --dry-run")
_VALUED = (
    "-k -m -n -p -c -o -W -r -j -C -t -g -e -E -R -L -run -list -skip -count -timeout -tags -parallel -bench -cpu "
    "-coverprofile -coverpkg -covermode --tb --maxfail --cov --cov-report --cov-fail-under --durations --timeout "
    "--rootdir --junitxml --junit-xml --dist --numprocesses --color --log-level --config --reporter --reporters "
    "--require --import --maxWorkers --workers --format --features --target --manifest-path --profile --jobs "
    "--test-threads --test-dir --preset --configuration --verbosity --logger --settings --parallel --seed --env "
    "--browser --outputFile --out --retries --ds --test-reporter --loader --package --filter --html"
)
_EVERYTHING = word_set(
    ". ... ./... //... all test tests spec t src __tests__ run discover watch clean compile"
)
_PACKAGE_MANAGERS = word_set("""
npm pnpm yarn bun composer deno lerna turbo pdm mise rush hatch pixi pipenv rye poetry devbox
""")
_PACKAGE_OPTIONS = "--prefix -w --workspace -F --filter -C --dir --cwd --scope --loglevel"
_TASK_RUNNERS = word_set("make gmake just task rake invoke inv ninja mage poe gulp grunt")
_INTERPRETERS = word_set("python node tsx ts-node ruby php perl Rscript julia lua") | SHELLS
_TEST_WORDS = word_set("""
test tests spec specs e2e pytest jest vitest mocha rspec unit unittest unittests doctest doctests runtests
runtest coverage cov selftest
""")
_CHORES = word_set("""
lint build clean install setup deps list compile format fmt generate gen seed prepare typecheck types data
fixtures db env image report classes jar create upload deploy publish assemble up down server open
""")


def scope(argv: list[str]) -> Scope:
    """How much of the suite an unwrapped command runs; None if it runs no test."""
    name, words = program(argv[0]), argv[1:]
    if not {"--help", "-h", "-help", "--version"}.isdisjoint(words):
        return None
    if name in _PACKAGE_MANAGERS and not (name in _RUNNERS and words[:1] == ["test"]):
        return _package_script(name, words)
    if name in _RUNNERS:
        return _runner(name, words)
    if name in _INTERPRETERS:
        return _interpreted(name, words)
    if name in ("mvn", "mvnw", "mvnd", "gradle", "gradlew", "ant"):
        return _jvm(name, words)
    if name in ("tox", "nox"):
        return _sessions(name, words)
    if name in _TASK_RUNNERS or name in ("cmake", "nx"):
        return _targets(name, words)
    if name == "R":
        return "whole" if words[:2] == ["CMD", "check"] else _interpreted(name, words)
    is_script = "/" in argv[0].replace("\\", "/") and not argv[0].startswith(("/usr/bin/", "/bin/"))
    return _script(argv) if is_script or name.endswith((".py", ".sh")) or name.startswith("tests.") else None


def _names_tests(name: str) -> bool:
    """`test:unit`, `integrationTest` and `run_tests` do; `test-data`, `lint:tests` and `latest` do not."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)}
    return not words.isdisjoint(_TEST_WORDS) and words.isdisjoint(_CHORES)


def _selection(words: list[str], selectors: str) -> Scope:
    _, operands = split([word for word in words if word != "--"], _VALUED)
    spelled = {word.partition("=")[0] for word in words}
    selects = not spelled.isdisjoint(selectors.split()) or any(re.match(r"-[xvqs]*k", word) for word in words)
    named = {operand.removeprefix("./").rstrip("/") for operand in operands}
    named = {name for name in named if "**" not in name and not name.endswith(".sln")}
    return "part" if selects or not named - {""} <= _EVERYTHING else "whole"


def _runner(name: str, words: list[str]) -> Scope:
    verbs, stoppers, selectors = _RUNNERS[name]
    if any(word.partition("=")[0] in stoppers.split() for word in words):
        return None
    if name == "sbt":
        words = [part.rpartition("/")[2] for word in words for part in word.replace(";", " ").split()]
    takes_filter = name == "pytest"
    if verbs:
        # These take several goals or settings in any order; for the rest the verb comes first.
        anywhere = (
            name in ("sbt", "xcodebuild", "zig", "rails", "lein", "setup.py") and "generate" not in words
        )
        start = len(words) - len(after_options(words, _VALUED + " --working-dir -Z"))
        start += name in ("cargo", "dotnet") and words[start : start + 1] in (["miri"], ["insta"], ["watch"])
        places = range(len(words)) if anywhere else range(start, min(start + 1, len(words)))
        place = next((index for index in places if words[index] in verbs.split()), None)
        if place is None or (name == "rails" and words[0] in ("g", "new", "server", "console", "s", "c")):
            return None
        takes_filter, words = name in ("cargo", "go") and words[place] == "test", words[place + 1 :]
    if words and words[0] in _NOT_A_RUN and not takes_filter:
        return None
    if name == "go" and re.search(r"-run[= ](\^\$|NONE|XXX)( |$)", " ".join(words)):
        return None
    if name == "unittest" and "discover" in words:
        return "part" if {"-k", "-p", "--pattern"} & set(words) else "whole"
    if name == "go" and not any(word.endswith("...") for word in words):
        return "part"
    return _selection(words, selectors)


def _package_script(name: str, words: list[str]) -> Scope:
    rest = after_options(words, _PACKAGE_OPTIONS.replace("-w ", "") if name == "pnpm" else _PACKAGE_OPTIONS)
    explicit = rest[:1] in (["run"], ["run-script"], ["task"])
    rest = after_options(rest[1:], _PACKAGE_OPTIONS) if explicit else rest
    rest = rest[rest[:1] == ["run"] :]  # `yarn workspace api run test`, unwrapped
    if not rest or "--dry-run" in words:
        return None
    if name != "npm" and rest[0] in _RUNNERS and rest[0] not in _PACKAGE_MANAGERS:
        return scope(rest)
    if name == "npm" and not explicit and rest[0] not in ("test", "t", "tst", "it", "cit", "install-test"):
        return None
    if name == "turbo":
        rest = [word for word in rest if _names_tests(word)][:1] or rest
    found = _script_scope(["test", *rest[1:]] if name == "npm" and not explicit else rest)
    return "part" if found and {"--filter", "-F", "--workspace", "--scope"} & set(words) else found


def _script_scope(argv: list[str]) -> Scope:
    """A script named for tests hands its arguments to some runner."""
    if not _names_tests(argv[0]) or _LISTING & set(argv):
        return None
    return _selection(argv[1:], _NODE_LIKE + " --testPathPattern --lf")


def _script(argv: list[str]) -> Scope:
    name = program(argv[0])
    if re.search(r"(^|/)tests?/(run|all|index|main|runner)(\.\w+)?$", argv[0]):
        return _script_scope(["test", *argv[1:]])
    if name.partition(".")[0] in ("test", "tests", "runtests") or re.match(r"(run|all)[-_]", name):
        return _script_scope([name, *argv[1:]])
    is_test = re.search(r"^tests?[-_.]|[-_.](tests?|spec)(\.\w+)?$|Tests?(\.\w+)?$|\.t$|^unittests?$", name)
    return "part" if is_test and not {"--gtest_list_tests", "--list-tests", "--list"} & set(argv) else None


def _interpreted(name: str, words: list[str]) -> Scope:
    rest = after_options(words, "-W -X -I -r --require --import --loader -o -d")
    options = set(words[: len(words) - len(rest)])
    if "--test" in options:
        return _selection(words, _NODE_LIKE)
    if not rest or options & {"--check", "-l", "-n"} or ("-c" in options and name != "python"):
        return None
    if options & {"-c", "-e"}:
        calls = r"pytest\.main\(|unittest\.main\(|doctest\.test|devtools::test|testthat::test|Pkg\.test\("
        return "part" if re.search(calls, rest[0]) else None
    if "--run" in options:
        return _script_scope(rest)
    script = program(rest[0]).removesuffix(".js").removesuffix(".mjs").removesuffix(".phar")
    return scope([script, *rest[1:]]) if script in _RUNNERS or script == "gradlew" else _script(rest)


def _jvm(name: str, words: list[str]) -> Scope:
    _, goals = split(words, "-x --exclude-task -pl --projects -f -p -P --tests -T -s --task")
    line = " ".join(words)
    if re.search(
        r"-D(skipTests|maven\.test\.skip)(=true)?( |$)|(-x|--exclude-task)[ =]\S*test\b|--dry-run", line
    ):
        return None
    if name.startswith("gradle") and "-m" in words:
        return None
    lifecycle = ("verify", "package", "install", "deploy") if name.startswith("mvn") else ("build", "check")
    if not any(
        goal.rpartition(":")[2] in lifecycle or _names_tests(goal.rpartition(":")[2]) for goal in goals
    ):
        return None
    return "part" if re.search(r"-D(it\.)?test=|--tests|-pl |(^| ):\w+:", line) else "whole"


def _sessions(name: str, words: list[str]) -> Scope:
    own, passed = (words[: words.index("--")], words[words.index("--") :]) if "--" in words else (words, [])
    idle = {"-l", "-a", "-av", "-lv", "--list", "--list-sessions", "--listenvs", "--listenvs-all", "--notest"}
    idle |= {"--showconfig", "--install-only", "--devenv"}
    if idle & set(own) or own[:1] in (["list"], ["l"], ["config"], ["c"], ["devenv"], ["d"], ["quickstart"]):
        return None
    chosen = re.search(r"(?:^| )(?:-r?[esktm]|--sessions?|--env)[ =]?(.+?)(?= -|$)", " ".join(own))
    if chosen and not any(
        _names_tests(session)
        or re.fullmatch(r"(py(py)?[\d.]*t?|3\.\d+|ALL)(-(?!lint|mypy|docs|type).*)?", session)
        for session in re.split(r"[ ,]", chosen[1])
    ):
        return None
    return _selection(passed, "-m")


def _targets(name: str, words: list[str]) -> Scope:
    if name in ("cmake", "nx"):
        chosen = re.search(r"(?:^| )(?:-t|--targets?)[ =](.+?)(?= -|$)", " ".join(words))
        goals = re.split(r"[ ,]", chosen[1]) if chosen else words[words[:1] == ["run"] :][: name == "nx"]
        return "whole" if any(map(_names_tests, goals)) else None
    options, operands = split(words, "-C -f -d --directory --file --justfile --dir -I -o")
    idle = {"-n", "--dry-run", "--just-print", "--dry", "--list", "--show", "--summary", "--tasks", "-T"}
    if not idle.isdisjoint(options) or (name == "make" and "-q" in options):
        return None
    if name == "just":
        return None if {"-s", "-l"} & set(words[:1]) or not operands else _script_scope(operands)
    goals = [word for word in operands if "=" not in word]
    if not any(
        _names_tests(goal) or (goal == "check" and name in ("make", "gmake", "ninja")) for goal in goals
    ):
        return None
    return "part" if any(re.match(r"(TESTS?|SPEC|K|FILES?|\w*ARGS)=", word) for word in operands) else "whole"
