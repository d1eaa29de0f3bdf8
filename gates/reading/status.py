"""Would the failure of one step reach the exit status? Found by playing the script, with all else passing."""

from rebut.gates.reading.shell import Step


class _Exit(Exception):
    """The shell under play has ended."""


class _Shell:
    def __init__(self, failing: Step) -> None:
        self.failing = failing
        self.reached = False  # until then every branch is taken, since one of them leads there
        self.options: set[str] = set()
        self.values: dict[str, int] = {}
        self.status = 0

    def play(self, steps: list[Step], tested: bool = False) -> int:
        before = ";"
        pipeline: list[Step] = []
        for step in steps:
            pipeline.append(step)
            if step.then == "|" and step is not steps[-1]:
                continue
            if not self.reached or before not in ("&&", "||") or (before == "||") == bool(self.status):
                spared = tested or step.then in ("&&", "||", "&")
                self._pipeline(pipeline, spared)
                if self.status and "errexit" in self.options and not spared and step.kind != "not":
                    raise _Exit
            if step.then == "&":
                self.values["!"], self.status = self.status, 0
            before, pipeline = step.then, []
        return self.status

    def apart(self, steps: list[Step], tested: bool = False, options: list[str] | None = None) -> int:
        """Plays a subshell or, given `options`, a new shell."""
        saved = self.options, self.values
        self.options, self.values = set(self.options if options is None else ()), dict(self.values)
        self._set(options or [])
        try:
            return self.play(steps, tested)
        except _Exit:
            return self.status
        finally:
            self.options, self.values = saved

    def _pipeline(self, steps: list[Step], tested: bool) -> None:
        statuses = [self._step(step, tested, piped=len(steps) > 1) for step in steps]
        self.status = max(statuses) if "pipefail" in self.options else statuses[-1]
        for index, status in enumerate(statuses):
            self.values[f"PIPESTATUS[{index}]"] = self.values[f"pipestatus[{index + 1}]"] = status
        self.values["PIPESTATUS"] = statuses[0]

    def _step(self, step: Step, tested: bool, piped: bool) -> int:
        for assignment in step.assignments:
            name, _, value = assignment.partition("=")
            self.values[name] = self._value(value)
        substituted = [self.apart(block) for block in step.substitutions]
        if step is self.failing:
            first, self.reached = not self.reached, True
            return int(first)  # a later round of a loop passes
        if step.kind == "simple":
            return self._builtin(step.argv) if step.argv else max(substituted, default=0)
        if step.kind in ("if", "case"):
            return self._branch(step, tested)
        if step.kind == "shell":
            return self.apart(step.blocks[0], options=step.argv)
        if step.kind == "not":
            return int(not self.play(step.blocks[0], tested=True) and self.reached)
        if step.kind == "function":
            return 0
        run = self.apart if piped or step.kind == "subshell" else self.play
        reached = self.reached
        status = run(step.blocks[0], tested)
        if step.kind == "loop" and self.reached and not reached:
            return run(step.blocks[0], tested)
        return status

    def _branch(self, step: Step, tested: bool) -> int:
        blocks = iter(step.blocks)
        for block in blocks:
            branch = next(blocks, None) if step.kind == "if" else None
            if branch is not None and self.play(block, tested=True) and self.reached:
                continue
            status = self.play(block if branch is None else branch, tested)
            if self.reached:
                return status
        return 0

    def _builtin(self, argv: list[str]) -> int:
        name, *words = argv
        if name == "set":
            self._set(words)
        elif not self.reached:
            return 0
        elif name in ("exit", "return"):
            self.status = self._value(words[0] if words else "$?")
            raise _Exit
        elif name == "wait" and words:
            return self.values.get("!", 0)
        elif (
            name in ("test", "[", "[[")
            and len(words) > 2
            and words[1] in ("-eq", "-ne", "-gt", "=", "==", "!=")
        ):
            same = self._value(words[0]) == self._value(words[2])
            return int(same != (words[1] in ("-eq", "=", "==")))
        return int(name == "false")

    def _set(self, words: list[str]) -> None:
        turn = self.options.add
        for word in words:
            if word.startswith(("-", "+")) and not word.startswith("--"):
                turn = self.options.add if word[0] == "-" else self.options.discard
                if "e" in word:
                    turn("errexit")
            elif word in ("pipefail", "errexit"):
                turn(word)

    def _value(self, word: str) -> int:
        name = word.strip("${}")
        if name == "?":
            return self.status
        return int(bool(name.strip("0"))) if name.isdigit() else self.values.get(name, 0)


def hides_failure(script: list[Step], failing: Step) -> bool:
    return _Shell(failing).apart(script) == 0
