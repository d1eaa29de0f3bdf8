"""rebut-hook AGENT: a hook's JSON on standard input, and the answer on standard output.

It never exits 2 or 3, which agents read as a denial. A fault of ours lets the agent go on, and tells the person.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # signal itself would load enum
import gc
import json
import os
import sys
import time
from contextlib import suppress

from rebut.core.errors import GapError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rebut.gates.adapters import Claude, Payload
    from rebut.gates.calls import Decision

_MOST_BYTES = 32_000_000
_MOST_SECONDS = 20  # below the time-out that `rebut init` sets, at which an agent would go on in silence
_MOST_SECONDS_WITH_REVIEW = 28
_MOST_SECONDS_TO_PRUNE = 3


class _OutOfTime(BaseException):
    """No Exception, or the code that it interrupts could take it for a fault that it can bear."""


def main() -> int:
    gc.disable()
    sys.dont_write_bytecode = False  # or every call would compile the gates again
    from rebut.gates.adapters import ADAPTERS

    if len(sys.argv) != 2 or sys.argv[1] not in ADAPTERS:
        print(
            f"usage: rebut-hook {'|'.join(ADAPTERS)}, with a hook's JSON on standard input", file=sys.stderr
        )
        return 0 if sys.argv[1:] in (["-h"], ["--help"]) else 1
    reply = answer(sys.argv[1], sys.stdin.buffer.read(_MOST_BYTES + 1))
    if reply:
        print(json.dumps(reply), flush=True)
    if "systemMessage" in reply:
        print(reply["systemMessage"], file=sys.stderr, flush=True)
    os._exit(0)  # all is written, and tearing the interpreter down takes a tenth of the call


def answer(agent: str, data: bytes) -> dict[str, object]:
    """The one crash boundary of the hooks."""
    if os.environ.get("REBUT_DEPTH_CAP"):  # the agent works for rebut, as a reviewer or a coder
        return {}
    from rebut.gates.adapters import ADAPTERS
    from rebut.gates.calls import Decision

    adapter, decision, event = ADAPTERS[agent], Decision(), ""
    previous = _signal.signal(_signal.SIGALRM, _give_up)
    _signal.alarm(_MOST_SECONDS)
    try:
        payload = _parse(data)
        event = str(payload.get("hook_event_name"))
        _judge(adapter, payload, decision)
    except (Exception, _OutOfTime) as error:
        decision = Decision()
        decision.warnings.append(f"The gates did not check this step: {_cause(error)}")
    finally:
        _signal.alarm(0)
        _signal.signal(_signal.SIGALRM, previous)
    return adapter.answer(event, decision)


def _parse(data: bytes) -> Payload:
    if len(data) > _MOST_BYTES:
        raise UsageError(f"its payload is over {_MOST_BYTES:,} bytes")
    try:
        payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"standard input is not JSON ({error})") from None
    return payload if isinstance(payload, dict) else {}


def _judge(adapter: Claude, payload: Payload, decision: Decision) -> None:
    from rebut.gates.loop import decide

    began = time.monotonic()
    if not (call := adapter.read(payload)):
        return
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
    if call.kind == "prompt":
        _prune()


def _prune() -> None:
    """The decision is logged by now, and must not be lost to this. What is left waits for the next time."""
    with suppress(_OutOfTime):
        _signal.alarm(_MOST_SECONDS_TO_PRUNE)
        from rebut.gates.pruning import prune

        prune()
        _signal.alarm(0)


def _give_up(*_: object) -> None:
    raise _OutOfTime(f"the hook took over {_MOST_SECONDS} seconds")


def _cause(error: BaseException) -> str:
    if isinstance(error, UsageError | GapError | OSError | _OutOfTime):
        return str(error)
    if isinstance(error, ImportError):
        return f"{error}; reinstall rebut"
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"a bug in rebut, {type(error).__name__} at {where}; please report it"
