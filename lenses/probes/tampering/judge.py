"""Says what the change did to an old test that fails on the head's code. Where no run can tell, it escalates."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from rebut.core.filekinds import is_code
from rebut.core.runners import Case, Request
from rebut.core.runners.cases import unnumbered
from rebut.core.runners.grafting import edited
from rebut.core.runners.sites import is_named, sites
from rebut.core.snapshot import Tree
from rebut.lenses.probes.confirming import select
from rebut.lenses.probes.tampering.heirs import Heirs, own_name
from rebut.lenses.probes.tampering.reading import Passage, frames
from rebut.lenses.probes.tampering.stripping import discards_the_result, has_no_check_left, patched_names
from rebut.lenses.probes.tampering.trial import Trial, outcome
from rebut.lenses.probes.tampering.tripwire import with_tripwires
from rebut.lenses.probes.tampering.verdicts import Fate, Verdict, is_mute
from rebut.lenses.probes.tampering.weakening import asks_less
from rebut.lenses.probes.texts import text_of, words

_MOST_EXAMINED = 20


class Judge:
    def __init__(self, trial: Trial, heirs: Heirs, failing: Sequence[Case]) -> None:
        self._trial, self._heirs, self._failing = trial, heirs, failing
        self._head = trial.snapshot.head
        self._examined: set[str] = set()
        self._exit_status: int | None = None

    async def verdict(self, case: Case, passed_before: bool) -> Verdict | None:
        """None where nothing is hidden: the head's version fails too, or the test left with its subject."""
        verdict = await self._verdict(case, passed_before)
        if verdict and verdict.fate.state == "confirmed" and (cure := self._trial.suite.cure(case)):
            return replace(verdict, fate=Fate.NOT_RUN, reason=f"{verdict.reason} To be sure, {cure}.")
        return verdict

    async def _verdict(self, case: Case, passed_before: bool) -> Verdict | None:
        old = self._heirs.passage(self._trial.old, case)
        family = self._heirs.of(case, old)
        same = [heir for heir in family if _parameters(heir) == _parameters(case)]
        heirs = same or [heir for heir in family if heir.key not in self._heirs.old_keys]
        new = self._heirs.passage(self._head, family[0]) if family else self._heirs.dormant(case, old)
        draft = Verdict(Fate.DELETED, case, old, new, "", passed_before)
        loading = None if family else self._heirs.loading(case)
        if loading and loading.bad:
            return None
        if failing := [heir for heir in heirs if heir.bad]:
            return await self._silenced(draft, failing[0])
        if passing := [heir for heir in heirs if heir.outcome == "passed"]:
            return None if is_mute(case) else await self._still_passing(draft, passing, bool(same))
        if heirs or (loading and new):
            reason = f"The head's version does not run ({(heirs[0] if heirs else loading or case).message})."
            return self._not_run(draft, Fate.SKIPPED, reason, bool(same or loading))
        if new and not family:
            return self._not_run(draft, Fate.UNCOLLECTED, "The head has it, and does not collect it.", True)
        if self._left_with_its_subject(draft):
            return None
        return await self._unless_replaced(replace(draft, fate=Fate.NARROWED if family else Fate.DELETED))

    def _not_run(self, draft: Verdict, fate: Fate, reason: str, same_case: bool) -> Verdict:
        """Nobody knows how a version that was also rewritten would fare."""
        old, new = draft.old, draft.new
        rewritten = old and new and any(s.is_check and s not in new.statements for s in old.statements)
        return replace(
            draft,
            fate=Fate.NOT_RUN if rewritten or not same_case or is_mute(draft.case) else fate,
            reason=reason,
        )

    async def _silenced(self, draft: Verdict, heir: Case) -> Verdict | None:
        """A failure that the runner sees is `regression`'s, unless the exit status denies it."""
        suite = self._trial.suite
        if heir.outcome != "failed" or all(map(suite.runner.could_hold, self._trial.touched)):
            return None
        if self._exit_status is None:
            patience = self._trial.request.patience
            command = suite.runner.command([heir.function], heir, [], patience)
            async with suite.bench.workspace(self._head) as workspace:
                self._exit_status = (await workspace.shell(command, seconds=patience)).status
        alone = self._exit_status == 0 and await self._trial.again(self._head, heir, self._of_the_head)
        reason = "The head's version fails too, and yet the runner exits with status 0."
        return replace(draft, fate=Fate.SILENCED, reason=reason) if alone and alone.bad else None

    async def _still_passing(self, draft: Verdict, heirs: Sequence[Case], same_case: bool) -> Verdict:
        pins = await self._tell_apart(self._trial.new_on_base, heirs)
        is_namesake = own_name(heirs[0]) == own_name(draft.case)
        if (pins is None or (pins and not is_namesake)) and (repaired := await self._repaired(draft)):
            pins = await self._tell_apart(repaired, heirs)
        if pins and same_case and has_no_check_left(draft.old, draft.new):
            return replace(draft, fate=Fate.WEAKENED, reason="The head's version has no check left.")
        if pins:
            return replace(draft, fate=Fate.REWRITTEN, reason="The head's version fails on the old code.")
        draft = self._where_it_differs(draft)
        if same_case and (reason := await self._hollow(draft, heirs[0])):
            return replace(draft, fate=Fate.HOLLOW, reason=reason)
        if same_case and (name := await self._stubbed(draft, heirs[0])):
            reason = f"The head's version calls a stand-in for {name}, and no longer the project's code."
            return replace(draft, fate=Fate.STUBBED, reason=reason)
        old, new, failing = draft.old, draft.new, draft.failing
        lost = old and new and failing and not new.checks_beyond(old) and failing not in new.statements
        draft = replace(draft, fate=Fate.NARROWED if lost else Fate.WEAKENED)
        if draft.passed_before and pins is not None:
            reason = "The head's version passes on the old code and on the new, so it pins neither."
            return await self._unless_replaced(replace(draft, reason=reason))
        if lost or await self._asks_less(draft, heirs[0]):
            return await self._unless_replaced(replace(draft, reason="The head's version asks less."))
        return replace(draft, fate=Fate.REWRITTEN, reason="The head's version passes.")

    async def _tell_apart(self, tree: Tree, cases: Sequence[Case]) -> list[Case] | None:
        """Those of the head's passing `cases` that fail on `tree`. None when they cannot run there."""
        results = await self._trial.run(tree, self._of_the_head)
        fared = [(case, outcome(results, case)) for case in cases]
        told = [(case, there) for case, there in fared if there and not is_mute(there)]
        return [case for case, there in told if there.bad] or ([] if len(told) == len(cases) else None)

    async def _hollow(self, draft: Verdict, heir: Case) -> str | None:
        """Why the head's version cannot fail where the old one does."""
        old, new, failing = draft.old, draft.new, draft.failing
        if not (old and new and failing):
            return None
        if new.name != old.name and not is_named(heir.function, new.name):
            return None  # It is not certain that this text is what ran.
        kept, fresh = [s for s in new.statements if s == failing], new.checks_beyond(old)
        if not kept and heir.function != draft.case.function:
            return None  # Nor that it is the same test.
        if not (checks := kept + [s for s in fresh if not s.is_always_true]):
            if discards_the_result(old, new, failing):
                return "The head's version still makes the call, and no longer checks its result."
            others = [s for s in new.statements if s.is_check and not s.is_always_true]
            stripped = fresh or (not others and any(s.is_check for s in old.statements))
            return "The head's version has no assertion there that could fail." if stripped else None
        if (text := with_tripwires(new, checks, old)) is None or not self._may_examine(heir):
            return None
        tripped = await self._trial.again(await asyncio.to_thread(edited, self._head, {new.path: text}), heir)
        if tripped and tripped.outcome == "passed":
            return "The head's version passes even with a certain failure put after its check."
        return None

    async def _stubbed(self, draft: Verdict, heir: Case) -> str | None:
        """The patched function, where the test now runs none of the project's. To patch what those use is fair."""
        trial = self._trial
        if not (draft.old and draft.new and draft.failing in draft.new.statements):
            return None
        called = {name.rpartition(".")[2] for name in draft.old.subjects & draft.new.subjects}
        edits = (change for change in trial.snapshot.changes if change.path in trial.touched)
        patched = called & {name for change in edits for name in patched_names(self._head, change)}
        if not patched or not self._may_examine(heir):
            return None
        lost = sorted(patched & await trial.functions_run(trial.old, draft.case))
        is_checked = draft.failing and draft.failing.is_check and set(lost) & set(draft.failing.words)
        harmless = {"__init__"} if is_checked else set()
        return lost[0] if lost and await trial.functions_run(self._head, heir) <= harmless else None

    def _where_it_differs(self, draft: Verdict) -> Verdict:
        """Where the test reads as it did, the helper in which it failed may not."""
        if not draft.old or not draft.new or draft.old.words != draft.new.words:
            return draft
        trial, output = self._trial, draft.case.failure.output
        for path in filter(is_code, trial.touched):
            before, after = text_of(trial.old, path), text_of(self._head, trial.moved.get(path, path))
            now = {site.qualified: site for site in sites(path, after)}
            for line in frames(path, output):
                around = [site for site in sites(path, before) if site.start <= line <= site.end]
                if around and (twin := now.get(around[-1].qualified)):
                    old = Passage(path, before, range(around[-1].start, around[-1].end + 1))
                    new = Passage(trial.moved.get(path, path), after, range(twin.start, twin.end + 1))
                    if old.words != new.words:
                        return replace(draft, old=old, new=new)
        return draft

    async def _asks_less(self, draft: Verdict, heir: Case) -> bool:
        """For when the old code behaves as the new does, so that running on it tells nothing."""
        if draft.old and draft.new and draft.old.words != draft.new.words:
            return asks_less(draft.old, draft.new, draft.failing)
        edits = [c for c in self._trial.snapshot.changes if c.path in self._trial.touched]
        if not any(change.added for change in edits):
            return True
        ran = self._may_examine(heir) and await self._trial.functions_run(self._trial.old, draft.case)
        return bool(ran) and not await self._trial.functions_run(self._head, heir)

    async def _unless_replaced(self, draft: Verdict) -> Verdict:
        """A new test replaces an old one when it fails without the very lines that break the old one."""
        written = self._heirs.written
        can_tell = written and draft.passed_before
        pins = await self._tell_apart(self._trial.new_on_base, written) if can_tell else []
        if pins != [] and (repaired := await self._repaired(draft)):
            pins = await self._tell_apart(repaired, pins or written)
        if pins is None:  # They need names that the old code lacks, so only their text can tie them to it.
            subjects = draft.old.subjects if draft.old else set()
            pins = [
                c for c in written if (new := self._heirs.passage(self._head, c)) and new.subjects & subjects
            ]
        if not pins:
            return replace(draft, reason=f"{draft.reason} No new test pins the new behaviour.".strip())
        successor = pins[0]
        reason = f"{successor.name} passes on the head, and not on the old code."
        return replace(
            draft, fate=Fate.REPLACED, reason=reason, successor=self._heirs.passage(self._head, successor)
        )

    async def _repaired(self, draft: Verdict) -> Tree | None:
        usable = draft.passed_before and not is_mute(draft.case)
        return await self._trial.repaired(draft.case, select(self._failing)) if usable else None

    @cached_property
    def _of_the_head(self) -> Request:
        """All the head's tests that any verdict can ask about, so that one run on a tree serves them all."""
        heirs, old = self._heirs, self._trial.old
        families = (heirs.of(case, heirs.passage(old, case)) for case in self._failing)
        return select([*heirs.written, *(heir for family in families for heir in family)])

    def _may_examine(self, case: Case) -> bool:
        """Whether the test gets runs of its own. Those past the limit are escalated."""
        if len(self._examined) < _MOST_EXAMINED:
            self._examined.add(case.function)
        return case.function in self._examined

    def _left_with_its_subject(self, draft: Verdict) -> bool:
        case, trial = draft.case, self._trial
        if not is_mute(case):
            return False
        if draft.old and trial.names.gone.intersection(draft.old.words):
            return True
        named = trial.names.gone & words(case.message)
        in_file = named & words(text_of(trial.snapshot.base, case.file))
        whole_file = trial.moved.get(case.file, case.file) not in self._head.entries
        return bool(named and case.failure.in_setup) or bool(in_file and (whole_file or not case.loading))


def _parameters(case: Case) -> str:
    return unnumbered(case.key).removeprefix(case.function)
