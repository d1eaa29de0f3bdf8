"""Finds node, Go and Rust, and tells what of each the sandbox may read: programs and packages, no settings."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rebut.core.bench.interpreter import exposes
from rebut.core.snapshot import Tree
from rebut.core.store import digest

# Where version managers keep their installations in the home folder, with * for the version.
_MANAGED = {
    "node": (
        ".nvm/versions/node/v*", ".local/share/fnm/node-versions/v*/installation", ".nodenv/versions/*",
        ".volta/tools/image/node/*", ".asdf/installs/nodejs/*", ".local/share/mise/installs/node/*",
    ),
    "go": ("sdk/go*", ".goenv/versions/*", ".asdf/installs/golang/*/go", ".local/share/mise/installs/go/*"),
    "rustc": (".rustup/toolchains/*", ".asdf/installs/rust/*/toolchains/*"),
}  # fmt: skip
_PINS = {
    "node": {".nvmrc": r"^v?(\d[\d.]*)", ".node-version": r"^v?(\d[\d.]*)", ".tool-versions": r"^node\w* +([\d.]+)"},
    "go": {".go-version": r"^([\d.]+)", ".tool-versions": r"^go\w* +([\d.]+)"},
    "rustc": dict.fromkeys(("rust-toolchain.toml", "rust-toolchain"), r"""^(?:channel *= *["'])?(\w[\w.-]*)"""),
}  # fmt: skip
_NO_EXTRAS = {"NODE_OPTIONS": "", "GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0"}
_SOURCE_KEYS = ("replace-with", "registry", "index")


@dataclass(frozen=True)
class Toolchain:
    commands: Sequence[Path]
    """The real programs, behind any shim."""
    readable: Sequence[Path]
    hidden: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)


def find_node(tree: Tree, checkouts: Sequence[Path]) -> Toolchain | None:
    for program in _candidates("node", tree, checkouts, [".local/bin", ".volta/bin"]):
        if answer := ask(program, "-p", "process.execPath"):
            node = Path(answer).resolve()
            prefix = node.parent.parent
            commands = [node.with_name(name) for name in ("npm", "npx")]
            readable = [node, *commands, *prefix.glob("lib/node_modules/npm")]
            readable += [] if exposes(prefix, checkouts) else [prefix / "lib"]
            hidden = [prefix / "etc/npmrc", Path("/etc/npmrc"), Path("/usr/local/etc/npmrc")]
            return Toolchain([node, *commands], readable, hidden, {"npm_config_update_notifier": "false"})
    return None


def find_go(tree: Tree, checkouts: Sequence[Path]) -> Toolchain | None:
    for program in _candidates("go", tree, checkouts, [".local/go/bin", "/usr/local/go/bin"]):
        with suppress(ValueError):
            root, modules = map(Path, ask(program, "env", "GOROOT", "GOMODCACHE").split("\n"))
            # Debian's build links to its sources, and conda's installs beside other programs.
            readable = [path for path in (root, root / "src", modules) if not exposes(path, checkouts)]
            env = {"GOMODCACHE": str(modules), "GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}
            return Toolchain([root / "bin/go", root / "bin/gofmt"], readable, [modules / "cache/vcs"], env)
    return None


def find_rust(tree: Tree, checkouts: Sequence[Path], keep: Path) -> Toolchain | None:
    """`keep` is a folder that lasts, since cargo rebuilds a dependency whose source has another path."""
    for program in _candidates("rustc", tree, checkouts, [".cargo/bin"]):
        if answer := ask(program, "--print", "sysroot"):
            root = Path(answer)
            user = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()
            home = _cargo_home(user, keep)
            commands = [root / "bin" / name for name in ("rustc", "cargo", "rustdoc")]
            readable = [*commands, home, home / "registry", home / "git"]
            readable += root.glob("lib/*rust*") if exposes(root, checkouts) else [root / "lib"]
            env = {
                "CARGO_HOME": str(home),
                "CARGO_NET_OFFLINE": "true",
                "CARGO_INCREMENTAL": "0",
                "CARGO_TERM_COLOR": "never",
                "CARGO_TERM_QUIET": "false",
                "CARGO_TERM_VERBOSE": "false",
                "CARGO_PROFILE_DEV_DEBUG": "1",  # Lines for backtraces, in a fraction of the space.
            }
            return Toolchain(commands, readable, list(user.glob("git/db/*/FETCH_HEAD")), env)
    return None


def _cargo_home(user: Path, keep: Path) -> Path:
    """One with the user's downloads and the names of their mirrors, by which cargo files those."""
    lines = []
    with suppress(OSError, ValueError, AttributeError):
        settings = tomllib.loads((user / "config.toml").read_text("utf-8-sig"))
        for section in ("source", "registries"):
            for name, values in settings.get(section, {}).items():
                if not re.search("[@?]", str([values.get(key) for key in _SOURCE_KEYS])):
                    known = [key for key in _SOURCE_KEYS if key in values]
                    lines += [f"{section}.{json.dumps(name)}.{k} = {json.dumps(values[k])}\n" for k in known]
    home = keep / f"cargo-{digest(user, lines)[:16]}"
    home.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (home / "config.toml").open("x") as file:
        file.write("".join(lines))
    for name in ("registry", "git"):
        if (user / name).is_dir():
            with suppress(FileExistsError):
                (home / name).symlink_to(user / name)
    return home


def _candidates(name: str, tree: Tree, checkouts: Sequence[Path], usual: Iterable[str]) -> Iterator[Path]:
    """The version that the project pins, if it is installed; then PATH; then the home folder, newest first."""
    pins = (_pin(tree, file, pattern) for file, pattern in _PINS[name].items())
    folders = [folder for pin in pins if pin for folder in _managed(name, _is_version(pin))]
    folders += [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    folders += [Path.home() / folder for folder in usual] + _managed(name, lambda _: True)
    for folder in dict.fromkeys(folders):
        found = shutil.which(name, path=folder)
        # These run outside the sandbox, so the repository may not supply them.
        if found and not any(Path(found).resolve().is_relative_to(checkout) for checkout in checkouts):
            yield Path(found)


def _pin(tree: Tree, file: str, pattern: str) -> str:
    text = (tree.read(file) or b"").decode("utf-8-sig", errors="replace")
    found = re.findall(pattern + r"""["']?\s*(?:#.*)?$""", text, re.MULTILINE)
    return found[-1] if found else ""


def _is_version(pin: str) -> Callable[[str], bool]:
    return lambda place: bool(re.search(rf"/(v|go)?{re.escape(pin)}([-./]|$)", place))


def _managed(name: str, wanted: Callable[[str], bool]) -> list[Path]:
    home = Path.home()
    found = [path for pattern in _MANAGED[name] for path in home.glob(pattern)]
    found.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))], reverse=True)
    return [path / "bin" for path in found if wanted(f"/{path.relative_to(home)}")]


def ask(program: Path, *question: str, **defaults: str) -> str:
    """Far from the repository, whose files could steer a shim."""
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.check_output(
            [program, *question],
            cwd="/",
            env={**defaults, **os.environ, **_NO_EXTRAS},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
        return os.fsdecode(answer.strip())
    return ""
