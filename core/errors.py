"""The failures that rebut expects. Each message names the cause and the cure, on one line."""


class UsageError(ValueError):
    """Bad usage, settings or input: nothing was reviewed."""


class GapError(Exception):
    """Part of a review could not run. It is reported as a gap, never as a pass or a refutation."""


def newer_format(name: object, found: object) -> UsageError:
    return UsageError(f"{name} is in format {found}, from a newer rebut; upgrade rebut")
