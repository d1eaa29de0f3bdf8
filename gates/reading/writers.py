"""What an unwrapped command does to files."""

import re
from typing import NamedTuple

from rebut.gates.reading.arguments import after_options, program, split, word_set


class Effect(NamedTuple):
    writes: list[str]
    unknown: bool = False
    looks_up: bool = False


def _table(*rows: tuple[str, ...]) -> dict[str, list[str]]:
    return {name: rule for names, *rule in rows for name in names.split(",")}


_READERS = (
    "cat bat head tail less more grep egrep fgrep rg ag ack ls tree find fd stat file wc diff cmp comm du df jq yq "
    "sed awk gawk sort uniq cut tr nl tac column od xxd hexdump strings which whereis type command man info curl "
    "pydoc realpath readlink pwd ps env printenv uname whoami id lsof zcat sha256sum md5sum tldr cloc tokei dig "
    "Get-Content Get-ChildItem Select-String dir findstr"
)
_INERT = (
    "cd pushd popd echo printf true false : test [ [[ set export unset local declare readonly exit return sleep "
    "wait date read shift trap basename dirname seq break continue kill chmod chown clear disown mypy flake8 pylint"
)
_QUERIES = (
    "git:status,log,diff,show,blame,grep,ls-files,ls-tree,ls-remote,rev-parse,rev-list,describe,shortlog,cat-file,"
    "reflog,merge-base,show-ref,help pip:show,list,freeze,index npm:view,info,ls,list,search,outdated,why "
    "yarn:info,why,list pnpm:view,info,ls,list,why go:doc,list,env,version cargo:tree,search,metadata,info "
    "docker:ps,logs,images,inspect kubectl:get,describe,logs apt-cache:search,show,policy gh:search"
)
_CURL_SENDS = word_set("-d --data --data-raw --data-binary --json -F -T -O POST PUT DELETE")
_GIT_REWRITES = (
    "apply am merge rebase pull cherry-pick revert switch stash checkout restore clean bisect submodule"
)
# Programs that write their operands: the options that take a value; one that must be present; those that spare.
_EDITORS = _table(
    ("rm,rmdir,unlink,tee,sponge,dos2unix,unix2dos,venv,uv venv,vi,vim,nano,ed,ex,trash", "-c -p --python", "", ""),
    ("touch,truncate,mkdir,shred,mkfifo,virtualenv", "-d -t -r -s -m -n --size --mode --reference", "", ""),
    ("mv,git mv,git rm", "-t -S", "", "--cached --dry-run"),
    ("gzip,gunzip,bzip2,xz", "", "", "-c -l -t --stdout"),
    ("black,isort,ruff format,rustfmt,stylua,swiftformat,deno fmt,dart format,mix format,terraform fmt,zig fmt,"
     "go fmt,dprint fmt,php-cs-fixer fix,pyupgrade,mdformat,taplo fmt",
     "-l --line-length -t --target-version --config --profile --edition --exclude -c", "",
     "--check -check --check-only --diff --dry-run --check-formatted --lint"),
    ("ruff check,ruff,eslint,stylelint,markdownlint,standard,golangci-lint run,oxlint",
     "--select --ignore --extend-select --config -c --ext --rule --max-warnings -f --format --exclude",
     "--fix --fix-only", "--diff"),
    ("prettier,biome format,biome check,biome lint,gofmt,goimports,gofumpt,shfmt,codespell,2to3",
     "--config --parser --ignore-path --tab-width --print-width --log-level -i -r -local",
     "-w --write --apply --fix --write-changes", ""),
    ("clang-format,autopep8,yapf,autoflake,docformatter", "--style --max-line-length", "-i --in-place", ""),
    ("rubocop,standardrb", "-c --config --only --except", "-a -A --autocorrect --auto-correct --fix", ""),
)  # fmt: skip
# Programs whose first operand is a script unless an option gives it: those options; others with a value.
_IN_PLACE = _table(
    ("sed,gsed", "-e -f --expression --file", "-l"),
    ("perl,ruby", "-e -E", "-I -M"),
    ("awk,gawk", "-f", "-i -v -F"),
    ("yq", "", "-o -p"),
)
_COPIERS = _table(
    ("cp,ln,install", "-t --target-directory -m -o -g -S"),
    ("rsync,scp", "-e --exclude --include --exclude-from -i"),
)
# Options whose value is an output file.
_OUTPUTS = _table(
    ("curl", "-o --output -D --dump-header -c --cookie-jar"),
    ("wget", "-O --output-document -o -P"),
    ("sort,shuf,gcc,g++,cc,c++,clang,clang++,rustc,pandoc,iconv,base64,dot,coverage,pip-compile,uv,nasm,swiftc",
     "-o --output --output-file"),
    ("go", "-o -coverprofile -cpuprofile -memprofile"),
    ("pytest", "--junitxml --junit-xml --html --report-log --log-file"),
    ("jest,vitest,esbuild,tsc,bun", "--outputFile --outfile --outFile --outDir --outdir"),
    ("rspec,eslint", "-o --out --output-file"),
    ("openssl", "-out -keyout"),
    ("unzip,javac", "-d"),
    ("pg_dump", "-f --file"),
    ("ctest,gotestsum", "--output-junit --junitfile"),
)  # fmt: skip
_POWERSHELL = ("set-content", "add-content", "out-file", "remove-item", "new-item", "tee-object", "del")
_CODE_WRITES = (
    r"""\bopen\(\s*(['"])([^'"\n]{1,300})\1\s*,\s*(?:mode\s*=\s*)?['"](?:[wax]|r\+)"""
    r"""|\bPath\(\s*(['"])([^'"\n]{1,300})\3\s*\)\.(?:write_|unlink|touch)"""
    r"""|\b(?:(?:write|append)File(?:Sync)?|(?:unlink|rm)Sync|os\.(?:remove|unlink)|rmtree|File\.write"""
    r"""|file_put_contents)\(\s*(['"])([^'"\n]{1,300})\5"""
)


def effect(argv: list[str], stdin: str) -> Effect:
    name, words = program(argv[0]), argv[1:]
    if words[-1:] in (["--help"], ["--version"]) and name not in _INERT.split():
        return Effect([], looks_up=True)
    if name == "git":
        words = after_options(words, "-C -c --git-dir --work-tree")
    elif name in ("yarn", "pnpm") and words[:1] and words[0] in _EDITORS and words[0] != "rm":
        name, words = words[0], words[1:]
    if words and f"{name} {words[0]}" in _EDITORS:
        return _edit(f"{name} {words[0]}", words[1:])
    if name in _EDITORS:
        return _edit(name, words)
    if name == "git" and words:
        return _git(words[0], words[1:])
    if name in ("apply_patch", "applypatch"):
        named = re.findall(
            r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", "\n".join([*words, stdin])
        )
        return Effect(named, unknown=not named)
    writes = _named(name, words)
    if name in ("awk", "gawk"):
        writes += re.findall(r'print[^;{}>]{0,200}>>? *"([^"]+)"', " ".join(words))
    if name in ("python", "node", "ruby", "php", "deno", "bun") and not writes:
        return Effect(_written_by_code(" ".join([*words, stdin])), unknown=True)
    if writes:
        return Effect(writes, unknown=name in ("tar", "unzip", "patch"))
    if _reads(name, words):
        return Effect([], looks_up=True)
    return Effect([], unknown=name not in _INERT.split())


def _edit(name: str, words: list[str]) -> Effect:
    valued, needed, sparing = _EDITORS[name]
    if name in ("rm", "rmdir", "tee"):
        valued = ""
    options, operands = split(words, valued)
    if options.keys() & sparing.split() or (needed and not options.keys() & needed.split()):
        return Effect([])
    writes = [*operands, options["-t"]] if name == "mv" and "-t" in options else operands
    return Effect(writes, unknown=not writes and name != "tee")


def _named(name: str, words: list[str]) -> list[str]:
    if name in _IN_PLACE:
        return _in_place(name, words)
    if name in _COPIERS:
        options, operands = split(words, _COPIERS[name][0])
        if "--dry-run" in options or (name == "rsync" and "-n" in options):
            return []
        folder = options.get("-t") or options.get("--target-directory")
        return [folder] if folder else [word for word in operands[1:][-1:] if ":" not in word[2:]]
    if name in _OUTPUTS:
        flags = _OUTPUTS[name][0]
        options, _ = split(words, flags)
        spelled = {word.partition("=")[0] for word in words}
        clusters = name in ("curl", "wget", "sort")  # elsewhere `-cover` is one option, not five
        return [options[flag] for flag in flags.split() if flag in options and (clusters or flag in spelled)]
    if name == "tar" and words:
        options, _ = split(
            ["-" + words[0].removeprefix("-"), *words[1:]], "-f --file -C --directory --exclude"
        )
        packs, unpacks = options.keys() & {"-c", "-r", "-u", "--create"}, options.keys() & {"-x", "--extract"}
        targets = ("-f", "--file") if packs else ("-C", "--directory") if unpacks else ()
        return [options[flag] for flag in targets if flag in options]
    if name == "dd":
        return [word[3:] for word in words if word.startswith("of=")]
    if name in ("patch", "zip"):
        options, operands = split(words, "-p -i -d -o -x")
        return [] if "--dry-run" in options else [options["-o"]] if "-o" in options else operands[:1]
    if name == "sd":
        return split(words)[1][2:]
    if name.lower() in _POWERSHELL:
        options, operands = split(words, "-Path -FilePath -Value -Encoding -ItemType")
        return [path] if (path := options.get("-Path") or options.get("-FilePath")) else operands[:1]
    if name in ("Copy-Item", "Move-Item"):
        return split(words)[1][name == "Copy-Item" :]
    return []


def _in_place(name: str, words: list[str]) -> list[str]:
    scripts, valued = _IN_PLACE[name]
    if name in ("awk", "gawk"):
        in_place = "inplace" in words
    else:
        # A backup suffix follows `-i` in the same word, or on macOS in the next.
        marks = [re.match(r"-[nErszuplaw0-9]*i|--in-?place", word) for word in words]
        in_place = any(marks)
        words = [
            word
            for word, mark, earlier in zip(words, marks, [None, *marks], strict=False)
            if not mark and not (earlier and word in ("", ".bak", ".orig"))
        ]
    options, operands = split(words, f"{scripts} {valued}")
    if name == "yq" and operands[:1] in (["e"], ["eval"]):
        operands = operands[1:]
    return operands[not options.keys() & scripts.split() :] if in_place else []


def _written_by_code(code: str) -> list[str]:
    if not any(
        word in code for word in ("open(", "rite", "File", "unlink", "remove", "rm", "touch", "file_put")
    ):
        return []
    return [match[2] or match[4] or match[6] for match in re.finditer(_CODE_WRITES, code)]


def _git(verb: str, words: list[str]) -> Effect:
    options, operands = split(words, "-s --source -b -B -o --output --depth --branch")
    if verb in ("diff", "archive") and (output := options.get("--output") or options.get("-o")):
        return Effect([output])
    lists = verb in ("branch", "tag", "remote") and not operands
    if lists or _reads("git", [verb]) or (verb == "stash" and operands[:1] in (["list"], ["show"])):
        return Effect([], looks_up=True)
    staged_only = (
        verb == "restore"
        and options.keys() & {"-S", "--staged"}
        and not options.keys() & {"-W", "--worktree"}
    )
    if staged_only or options.keys() & {"--check", "--dry-run", "--stat", "-n"} or "-b" in options:
        return Effect(operands[1:2] if verb == "clone" else [])
    paths = operands if verb in ("restore", "clean") else operands[1:2] if verb == "clone" else []
    if verb == "checkout":
        named = [word for word in operands if re.search(r"^\.$|\.[a-zA-Z]\w*$|/$", word)]
        paths = words[words.index("--") + 1 :] if "--" in words else named
    return Effect(paths, unknown=not paths and (verb in _GIT_REWRITES.split() or "--hard" in options))


def _reads(name: str, words: list[str]) -> bool:
    if name == "curl":
        return _CURL_SENDS.isdisjoint(words)
    if name == "gh" and words[1:2] in (["view"], ["list"], ["diff"], ["checks"], ["status"]):
        return True
    if name == "wget":
        return "--spider" in words
    if name in _READERS.split():
        return not {"-delete", "-x", "--exec"} & set(words) if name in ("find", "fd") else True
    verbs = dict(entry.split(":") for entry in _QUERIES.split()).get(name, "")
    return bool(words and verbs) and words[0] in verbs.split(",")
