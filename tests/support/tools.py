"""Programs that some tests need. `.ci/run` installs them, so in CI a missing one is a failure."""

import os
import shutil

import pytest


def need(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see .ci/run")
    return found


def program(name):
    return need(shutil.which(name), name)
