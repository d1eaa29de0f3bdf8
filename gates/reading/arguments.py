"""A command's words: its options, its operands, and the wrappers in front of it."""

import re

_PACKAGE = "-p --package --prefix -w --workspace -F --filter -C --dir --cwd"
_UV = (
    "--with -w --with-requirements --with-editable -p --python --project --directory --group --only-group "
    "--no-group --extra --package --env-file --from --index --index-url --config-file"
)
_CONTAINER = (
    "-e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish --name --network --net -f --file "
    "--platform --entrypoint -m --memory --cpus --profile --project-name --shm-size --add-host -l --label --cap-add"
)
# A wrapper's words: its options that take a value, and how many operands stand before the wrapped command.
_WRAPPERS = {
    name: (valued, operands)
    for names, valued, operands in (
        ("command,builtin,nohup,setsid,unbuffer,chronic,winpty,noglob,busybox,caffeinate,corepack", "", 0),
        (
            "cross-env,bundle exec,spring,pipenv run,rye run,asdf exec,pyenv exec,rbenv exec,composer exec",
            "",
            0,
        ),
        (
            "dbus-run-session,opam exec,devbox run,mise exec,mise x,dotnet tool run,go tool,fvm,xcrun,wsl",
            "",
            0,
        ),
        ("valgrind,phpdbg,cargo watch,doppler run,op run,dotenvx run", "", 0),
        ("env", "-u --unset -C --chdir", 0),
        ("exec", "-a", 0),
        ("sudo,doas", "-u --user -g --group -D -C -p", 0),
        ("time", "-f --format -o --output", 0),
        ("nice,ionice,watch", "-n -c --interval", 0),
        ("stdbuf,strace", "-i -o -e", 0),
        ("xvfb-run", "-s --server-args -n -e -f", 0),
        ("xargs,parallel", "-I -n -P -L -d -a -s -E -j", 0),
        ("dotenv", "-e -f -v -c", 0),
        ("nyc,c8", "-r --reporter -x --exclude --include --lines", 0),
        ("timeout,gtimeout", "-k --kill-after -s --signal", 1),
        ("flock,taskset,chroot,direnv exec,rustup run,yarn workspace", "-w --timeout", 1),
        ("yarn workspaces foreach,yarn workspaces", "-j --include --exclude", 0),
        ("uv run,uvx,uv tool run,pipx run", _UV + " --spec", 0),
        ("poetry run,pdm run,hatch run,pixi run", "-C --directory -P -p --project -e --environment", 0),
        ("conda run,mamba run,micromamba run", "-n --name -p --prefix --cwd", 0),
        ("npx,bunx,pnpx,npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x,lerna exec", _PACKAGE, 0),
        (
            "docker run,docker exec,podman run,podman exec,docker-compose run,docker-compose exec",
            _CONTAINER,
            1,
        ),
        ("docker compose run,docker compose exec,podman compose run,podman compose exec", _CONTAINER, 1),
        ("kubectl exec", "-n --namespace -c --container --context", 1),
        ("ssh", "-p -i -l -o -F -J -L -R", 1),
    )
    for name in names.split(",")
}
_HEADS = {name.split()[0]: valued for name, (valued, _) in _WRAPPERS.items()}
_KEEPS_NAME = ("yarn workspace", "yarn workspaces", "yarn workspaces foreach")
_RUNS_SCRIPTS = ("hatch run", "pdm run", "pixi run", "pipenv run", "rye run", "poetry run", "devbox run")
_TAKES_SCRIPT = ("ssh", "watch", "parallel")


def word_set(words: str) -> set[str]:
    return set(words.split())


SHELLS = word_set("sh bash zsh dash ksh ash fish pwsh powershell cmd su script nix-shell")


def program(word: str) -> str:
    """`pytest` for `.venv/Scripts/pytest.exe`, `jest` for `jest@29`, `python` for `python3.12`."""
    name = word.replace("\\", "/").rpartition("/")[2].partition("@")[0].partition("==")[0]
    if name.lower().endswith((".exe", ".cmd", ".bat")):
        name = name[:-4].lower()
    stem = name.rstrip("0123456789.-")
    if stem in ("python", "pypy", "py") or name.strip("${}") in ("PYTHON", "PY"):
        return "python"
    return stem if stem in ("pip", "pytest", "coverage", "ruby", "php", "clang-format", "gcc") else name


def split(words: list[str], valued: str = "") -> tuple[dict[str, str], list[str]]:
    """Options and operands. `valued` lists the options that take a value; `-xzf` gives `-x`, `-z` and `-f` too."""
    takes_value = valued.split()
    options: dict[str, str] = {}
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if word == "--":
            operands += rest
        elif not word.startswith("-") or word == "-":
            operands.append(word)
        elif name in takes_value or word.startswith("--"):
            options[name] = next(rest, "") if name in takes_value and not equals else value
        else:
            options[name] = value
            for end, letter in enumerate(word[1:20], start=2):
                if f"-{letter}" in takes_value:
                    options[f"-{letter}"] = word[end:] or next(rest, "")
                    break
                options.setdefault(f"-{letter}", "")
    return options, operands


def after_options(words: list[str], valued: str = "") -> list[str]:
    """The words from the first operand on."""
    takes_value = valued.split()
    index = 0
    while index < len(words) and words[index].startswith(("-", "+")) and words[index] != "-":
        index += 2 if words[index] in takes_value else 1
    return words[index:]


def unwrap(argv: list[str]) -> list[str] | None:
    """The command that `argv` starts, or None if it is no wrapper."""
    name, words = program(argv[0]), argv[1:]
    if "=" in argv[0] and argv[0].partition("=")[0].isidentifier():
        return words or None
    if name == "python" or (name == "coverage" and words[:1] == ["run"]):
        return _python(words[name == "coverage" :], is_coverage=name == "coverage")
    if name == "find" and (starts := [i for i, word in enumerate(words) if word in ("-exec", "-execdir")]):
        return [word for word in words[starts[0] + 1 :] if word not in (";", "+")] or None
    if name == "nix" and (starts := [i for i, word in enumerate(words) if word in ("-c", "--command")]):
        return words[starts[0] + 1 :] or None
    if name not in _HEADS or (name == "command" and words[:1] in (["-v"], ["-V"])):
        return None
    head = name
    while (rest := after_options(words, _HEADS[head])) and _leads_to_wrapper(f"{name} {rest[0]}"):
        name, words = f"{name} {rest[0]}", rest[1:]
    if name not in _WRAPPERS:
        return None
    valued, operands = _WRAPPERS[name]
    if name.startswith("mise") and "--" in words:
        words = words[words.index("--") :]
    words = after_options(after_options(words, valued)[operands:], valued)
    if not words:
        return None
    if name in _KEEPS_NAME or (name in _RUNS_SCRIPTS and re.match(r"(\S+:)?(test|cov)", words[0])):
        return [head, "run", *words]
    return ["sh", "-c", " ".join(words)] if name in _TAKES_SCRIPT and " " in words[0] else words


def _leads_to_wrapper(name: str) -> bool:
    return any(wrapper == name or wrapper.startswith(f"{name} ") for wrapper in _WRAPPERS)


def _python(words: list[str], is_coverage: bool) -> list[str] | None:
    rest = after_options(words, "-W -X --source --rcfile --omit --include --data-file")
    options = words[: len(words) - len(rest)]
    if any(re.fullmatch(r"-[BIOEusSbq]*m", option) for option in options):
        return rest or None
    if options and options[-1].startswith("-m"):
        return [options[-1][2:], *rest]
    return ["python", *rest] if is_coverage else None


def script_of(argv: list[str], stdin: str) -> str | None:
    """The shell text that `argv` runs: of `bash -c`, `eval` or a here-document."""
    name, words = program(argv[0]), argv[1:]
    if name == "eval":
        return " ".join(words)
    if name not in SHELLS:
        return None
    for index, word in enumerate(words):
        if word.lower() in ("-command", "/c"):
            return " ".join(words[index + 1 :])
        if word in ("--run", "--command") or (word[:1] == "-" and word[1:].isalpha() and "c" in word[-2:]):
            return next(iter(after_options(words[index + 1 :], "-o")), "")
    return stdin if stdin and not after_options(words, "-o -eo -euo") else None
