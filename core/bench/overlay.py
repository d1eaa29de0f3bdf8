"""A small virtual environment in front of the project's, whose imports lead to the copy.

Unlike PYTHONPATH and sitecustomize, it holds in a child with a cleared environment and displaces nothing.
"""

import json
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from rebut.core.bench.environment import Environment
from rebut.core.bench.layout import import_folders, package_module
from rebut.core.filekinds import is_test
from rebut.core.snapshot import Tree

INJECTED = sorted(Path(__file__).parent.parent.glob("*/injected/_rebut_*.*"))
_SCRIPT = """#!{python}
import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({function}())
"""


def create(folder: Path, environment: Environment, tree: Tree, copy: Path, changed: Iterable[str]) -> None:
    interpreter, installs = environment.interpreter, environment.installs
    site = folder / "lib" / interpreter.library / "site-packages"
    site.mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text(f"home = {interpreter.home}\ninclude-system-site-packages = false\n")
    (site / "rebut.pth").write_text("import _rebut_boot; _rebut_boot.start()\n")
    for file in INJECTED:
        shutil.copyfile(file, (site if file.suffix == ".py" else folder) / file.name)
    edited = {package_module(tree, path) for path in changed if not is_test(path)}
    layout = {
        "copy": str(copy),
        "sites": list(map(str, interpreter.sites)),
        "checkouts": list(map(str, environment.checkouts)),
        "folders": list(dict.fromkeys(str(copy / f) for f in installs.folders + import_folders(tree))),
        "modules": {name: str(copy / path) for name, path in installs.modules.items()},
        "own": sorted(installs.copied.union(filter(None, edited))),
    }
    (folder / "layout").write_text(ascii(layout))
    _commands(folder / "bin", environment)


def plan_run(folder: Path, journal: str, trace: Collection[str], orders: object) -> None:
    traced = {path: json.dumps(path) for path in trace}
    (folder / "run").write_text(ascii({"journal": journal, "trace": traced, "orders": orders}))


def _commands(folder: Path, environment: Environment) -> None:
    interpreter = environment.interpreter
    folder.mkdir()
    for name in {"python", "python3", interpreter.library}:
        (folder / name).symlink_to(interpreter.executable)
    for name, (module, function) in environment.installs.scripts.items():
        if function and not (folder / name).exists():
            first = function.partition(".")[0]
            script = _SCRIPT.format(python=folder / "python", module=module, name=first, function=function)
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
    prefix = interpreter.prefixes[0]
    if (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists():
        for path in [*prefix.glob("bin/*"), *prefix.glob("share"), *prefix.glob("etc")]:
            with suppress(FileExistsError):
                (folder.parent / path.relative_to(prefix)).symlink_to(path)
