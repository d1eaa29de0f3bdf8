"""rebut-hook AGENT: a hook's JSON on standard input, and the answer on standard output.

It never exits 2 or 3, which agents read as a denial. A fault of ours lets the agent go on, and tells the person.
"""

import gc
import os
import sys
import time

_MOST_SECONDS = 20  # below the time-out that `rebut init` sets, at which an agent would go on in silence
_MOST_SECONDS_WITH_REVIEW = 28


def main() -> int:
    gc.disable()
    sys.dont_write_bytecode = False  # or every call would compile the gates again
    import json

    from rebut.gates.adapters import ADAPTERS

    if len(sys.argv) != 2 or sys.argv[1] not in ADAPTERS:
        print(
            f"usage: rebut-hook {'|'.join(ADAPTERS)}, with a hook's JSON on standard input", file=sys.stderr
        )
        return 0 if sys.argv[1:] in (["-h"], ["--help"]) else 1
    reply = answer(sys.argv[1], sys.stdin.buffer.read())
    if reply:
        print(json.dumps(reply), flush=True)
    if "systemMessage" in reply:
        print(reply["systemMessage"], file=sys.stderr, flush=True)
    os._exit(0)  # all is written, and tearing the interpreter down takes a tenth of the call


def answer(agent: str, data: bytes) -> dict[str, object]:
    """The one crash boundary of the hooks."""
    if os.environ.get("REBUT_DEPTH_CAP"):  # the agent works for rebut, as a reviewer or a coder
        return {}
    import _signal  # type: ignore[import-not-found]
    import json

    from rebut.core.errors import GapError, UsageError
    from rebut.gates.adapters import ADAPTERS
    from rebut.gates.calls import Decision
    from rebut.gates.loop import decide

    def give_up(*_: object) -> None:
        raise GapError(f"the hook took over {_MOST_SECONDS} seconds")

    began = time.monotonic()
    adapter, decision, event = ADAPTERS[agent], Decision(), ""
    previous = _signal.signal(_signal.SIGALRM, give_up)
    _signal.alarm(_MOST_SECONDS)
    try:
        try:
            payload = json.loads(data.decode("utf-8-sig", errors="replace"))
        except ValueError as error:
            raise UsageError(f"standard input is not JSON ({error})") from None
        if call := adapter.read(payload if isinstance(payload, dict) else {}):
            event = payload["hook_event_name"]
            decide(adapter, call, decision)
            if wish := decision.wish:
                from rebut.detach import start_and_wait

                spent = time.monotonic() - began
                _signal.alarm(max(1, int(_MOST_SECONDS_WITH_REVIEW - spent)))
                start_and_wait(wish, wish.seconds - spent)
                call.may_review, decision.wish = False, None
                decide(adapter, call, decision)
        if decision.to_lint:
            from rebut.linting import add_lint

            add_lint(decision, *decision.to_lint)
    except Exception as error:
        expected = isinstance(error, UsageError | GapError | OSError)
        cause = str(error) if expected else f"a bug in rebut, {_where(error)}; please report it"
        decision = Decision()
        decision.warnings.append(f"The gates did not check this step: {cause}")
    finally:
        _signal.alarm(0)
        _signal.signal(_signal.SIGALRM, previous)
    return adapter.answer(event, decision)


def _where(error: Exception) -> str:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {os.path.basename(frame.filename)}:{frame.lineno}"
