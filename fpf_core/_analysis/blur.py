"""Replaces the data in a program by choices, so that the real judge can run without any.

Where one answer can only help a run (a check passes, a result is valid), that answer is fixed.
Only what can cut both ways is left to `Choices`: branches, and whatever a rule looks at.
"""

import sys
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import count
from typing import Any, TypeVar

from fpf_core._analysis.dispatch import exclude_each_other
from fpf_core._base.conditions import Condition, Unevaluable
from fpf_core._base.json import canonical
from fpf_core._compile.program import Cap, Check, Drop, Move, Need, Program, Question, Source, Tier
from fpf_core._declare import logic

_T = TypeVar("_T")

_KEY, _OTHER_KEY = "this", "that"
SOME_KEY = canonical(_KEY)  # under which every keyed record is stored
_ERROR = object()


class Choices:
    """Answers for blurred conditions, and the means to try every combination of them."""

    def __init__(self) -> None:
        self.varied: Collection[str] = ()  # evidence that calls may also fail to give, or drop
        self.insisted: Check | None = None  # a check whose `when` is to be true
        self.when: Condition | None = None  # of the move whose result is being taken in
        self.apart = False  # each key is new, as when calls are about different things
        self._serial = count()
        self._script: list[int] = []
        self._taken: list[tuple[int, int]] = []
        self._made: dict[Hashable, Any] = {}

    def pick(self, question: Hashable, answers: Sequence[_T]) -> _T:
        """One of the answers, and within one run always the same one."""
        if question not in self._made:
            depth = len(self._taken)
            index = self._script[depth] if depth < len(self._script) else 0
            self._taken.append((index, len(answers)))
            self._made[question] = answers[index]
        return self._made[question]  # type: ignore[no-any-return]

    def every(self, run: Callable[[], _T]) -> Iterator[_T]:
        """Run once for each combination of the answers that the run picks from."""
        script: list[int] = []
        while True:
            taken: list[tuple[int, int]] = []
            self._script, self._taken, self._made = script, taken, {}
            yield run()
            while taken and taken[-1][0] + 1 == taken[-1][1]:
                taken.pop()
            if not taken:
                return
            script = [index for index, _ in taken]
            script[-1] += 1

    def key(self) -> str | int:
        return self.new_key() if self.apart else _KEY

    def new_key(self) -> int:
        return next(self._serial)


def settled(program: Program, condition: Condition | None) -> bool | None:
    """The truth of a condition that reads no data. One that cannot be evaluated is not true."""
    if condition is None or reads_data(program, condition):
        return None
    try:
        return condition.test(program.constants.__getitem__)
    except Unevaluable:
        return False


def reads_data(program: Program, condition: Condition) -> bool:
    return condition.is_python or any(name not in program.constants for name in condition.reads)


def banned_by(check: Check) -> Need | None:
    """The record that fails a condition like `ban == null`. With no key, no data can sway that."""
    needs = {read.path[0]: read.need for read in check.inputs}
    source = "".join(check.condition.source.split()) if check.condition else ""
    for name, need in needs.items():
        if need and need.optional and source in (f"{name}==null", f"null=={name}"):
            return None if need.key or need.every else need
    return None


def leaves_that_fire(
    proposition: logic.Proposition, wanted: bool = True
) -> Iterator[tuple[logic.Proposition, bool]]:
    """Each fact or test, with a truth of it that can give the proposition the `wanted` one."""
    if not isinstance(proposition, logic.Compound):
        yield proposition, wanted
        return
    operator = proposition.operator
    for at, operand in enumerate(proposition.operands):
        flips = operator == "not" or (operator, at) == ("implies", 0)
        for each in (True, False) if operator in ("xor", "iff") else (wanted != flips,):
            yield from leaves_that_fire(operand, each)


def blurred(program: Program, choices: Choices) -> Program:
    return _Blur(program, choices).program()


def _stand_in(condition: Condition | None, answer: Callable[[], Any]) -> Condition:
    """It reads what the original reads, so it waits for the same missing evidence."""

    def function(_: object) -> Any:
        value = answer()
        if value is _ERROR:
            raise ValueError("the data does not suit it")
        return value

    reads = condition.reads if condition and not condition.is_python else ()
    reads = tuple("result" if name == "item" else name for name in reads)  # `each` is blurred away
    return Condition(condition.source if condition else "", reads, function, is_python=False)


class _Blur:
    def __init__(self, program: Program, choices: Choices) -> None:
        self._program, self._choices = program, choices

    def program(self) -> Program:
        program = self._program
        moves = {move_id: self._move(move) for move_id, move in program.moves.items()}

        def blurs(originals: Sequence[Move]) -> list[Move]:
            return [moves[move.id] for move in originals]

        return replace(
            program,
            moves=moves,
            moves_by_tool={tool: blurs(named) for tool, named in program.moves_by_tool.items()},
            contexts={
                context_id: replace(
                    context,
                    states={state: blurs(own) for state, own in context.states.items()},
                    anywhere=blurs(context.anywhere),
                    crossings=[self._move(crossing) for crossing in context.crossings],
                )
                for context_id, context in program.contexts.items()
            },
            sources_by_tool={
                tool: [self._source(source) for source in sources]
                for tool, sources in program.sources_by_tool.items()
            },
            gates={
                gate_id: tuple(self._watched_check(c) for c in checks if not c.advisory)
                for gate_id, checks in program.gates.items()
            },
            failed_if=self._fixed(program.failed_if, False),
            recipes={},
            obligations={},
            hints={},
            withholding={},
            sensitive=None,
            assignments=(),  # the host can bind any role, so an assignment adds nothing
        )

    def _on_data(self, condition: Condition | None, answer: Callable[[], Any]) -> Condition | None:
        varies = condition and reads_data(self._program, condition)
        return _stand_in(condition, answer) if varies else condition

    def _fixed(self, condition: Condition | None, answer: Any) -> Condition | None:
        return self._on_data(condition, lambda: answer)

    def _free(self, condition: Condition | None) -> Condition | None:
        question = object()
        return self._on_data(condition, lambda: self._choices.pick(question, (True, False, _ERROR)))

    def _key(self, key: Condition | None) -> Condition | None:
        return key and _stand_in(key, self._choices.key)

    def _move(self, move: Move) -> Move:
        return replace(
            move,
            branches=tuple((self._free(when), state) for when, state in move.branches),
            failed_if=self._fixed(move.failed_if, False),
            invariants=self._checks(move.invariants),
            needs=self._needs(move.needs),
            checks=self._checks(move.checks),
            commitments=self._checks(move.commitments),
            caps=tuple(self._cap(cap) for cap in move.caps),
            tiers=tuple(self._tiers(move.tiers)),
            origins=tuple(replace(p, values=_stand_in(p.values, list)) for p in move.origins),
            drops=tuple(self._drop(drop) for drop in move.drops),
            when=self._fixed(move.when, True),
            confirm=self._confirm(move.confirm),
            tests=self._tests(move),
            tell_user=None,
            opens=(),
        )

    def _confirm(self, confirm: Question | None) -> Question | None:
        """The user can always say yes, and that is no authorization, so it is never asked."""
        if confirm is None or settled(self._program, confirm.when) is False:
            return None
        return replace(confirm, when=_stand_in(None, lambda: False))

    def _tests(self, move: Move) -> dict[logic.Test, Condition]:
        """A rule that fires never helps, so each test has the answer that keeps it from firing."""
        firing = {leaf for rule in move.rules for leaf in leaves_that_fire(rule.condition)}
        tests = {}
        for test, condition in move.tests.items():
            kindest = [answer for answer in (False, True) if (test, answer) not in firing]
            blur = self._fixed(condition, kindest[0]) if kindest else self._free(condition)
            tests[test] = blur or condition
        return tests

    def _tiers(self, tiers: Sequence[Tier]) -> Iterator[Tier]:
        """A tier that reads only constants is simply on or off. One that fails asks."""
        for tier in tiers:
            if tier.when and reads_data(self._program, tier.when):
                yield replace(tier, when=_stand_in(tier.when, lambda: False))
            elif not tier.when or tier.when.truth(self._program.constants.__getitem__) is not False:
                yield replace(tier, when=None)

    def _needs(self, needs: Sequence[Need]) -> tuple[Need, ...]:
        # Not `Choices.key`: what a move relies on is what it was judged on.
        return tuple(replace(n, key=n.key and _stand_in(n.key, lambda: _KEY)) for n in needs)

    def _checks(self, checks: Sequence[Check]) -> tuple[Check, ...]:
        return tuple(self._check(check) for check in checks if not check.advisory)

    def _check(self, check: Check, is_a_way: bool = False) -> Check:
        """It is kindest to skip a check, but to keep each way of an `any_of` open."""
        ban = banned_by(check)
        blurred_check: Check = replace(
            check,
            needs=self._needs(check.needs),
            when=self._on_data(
                check.when, lambda: is_a_way or self._choices.insisted is blurred_check
            ),
            condition=check.condition if ban else self._fixed(check.condition, not check.forbids),
            all_of=tuple(self._check(branch) for branch in check.all_of),
            any_of=tuple(self._check(branch, is_a_way=True) for branch in check.any_of),
            inputs=check.inputs if ban else (),
            explain=None,
        )
        return blurred_check

    def _watched_check(self, check: Check) -> Check:
        """A rule may block a move because its gate passes, or because it does not."""

        def need(original: Need) -> Need:
            question = object()
            key = original.key and _stand_in(
                original.key, lambda: self._choices.pick(question, (_KEY, _OTHER_KEY, _ERROR))
            )
            return replace(original, key=key)

        return replace(
            check,
            needs=tuple(map(need, check.needs)),
            when=self._free(check.when),
            condition=self._free(check.condition),
            all_of=tuple(map(self._watched_check, check.all_of)),
            any_of=tuple(map(self._watched_check, check.any_of)),
            inputs=(),
            explain=None,
        )

    def _cap(self, cap: Cap) -> Cap:
        return replace(
            cap,
            limit=self._limit(cap.limit),
            amount=self._fixed(cap.amount, 0),
            key=self._on_data(cap.key, self._choices.new_key),
        )

    def _limit(self, limit: Decimal | Condition) -> Decimal | Condition:
        """One that reads only constants is a number. Any other may be as high as a run wishes."""
        if isinstance(limit, Decimal):
            return limit
        if reads_data(self._program, limit):
            return _stand_in(limit, lambda: sys.float_info.max)
        try:
            number = limit.evaluate(self._program.constants.__getitem__)
        except Unevaluable:
            return limit
        return Decimal(str(number)) if type(number) in (int, float) and number >= 0 else limit

    def _varying(self, evidence_id: str, best: bool) -> Callable[[], bool]:
        choices, question = self._choices, object()

        def answer() -> bool:
            varies = evidence_id in choices.varied and not choices.apart
            return choices.pick(question, (best, not best)) if varies else best

        return answer

    def _drop(self, drop: Drop) -> Drop:
        applies = self._varying(drop.evidence_id, best=False)
        # A key may name another record, which is left alone; one that fails drops them all.
        key = drop.key and _stand_in(drop.key, lambda: _ERROR if applies() else [])
        return replace(drop, key=key, when=self._on_data(drop.when, applies))

    def _source(self, source: Source) -> Source:
        evidence = source.evidence
        applies, valid = self._varying(evidence.id, True), self._varying(evidence.id, True)

        def counts() -> bool:  # a call that a source ignores conflicts with nothing over it
            if exclude_each_other(source.when, self._choices.when):
                return False
            return applies() and not (self._choices.apart and by_data)

        by_data = source.when and reads_data(self._program, source.when)
        may_miss = source.when or source.key or evidence.write_once
        may_spoil = source.when or source.valid_if or source.value
        ignored = settled(self._program, source.when) is False
        invalid = settled(self._program, source.valid_if) is False
        return replace(
            source,
            when=source.when if ignored or not may_miss else _stand_in(source.when, counts),
            each=None,
            key=self._key(source.key),
            value=None,
            valid_if=source.valid_if if invalid or not may_spoil else _stand_in(None, valid),
            failed_if=self._fixed(source.failed_if, False),
            absent_if=self._on_data(source.absent_if, self._varying(evidence.id, best=False)),
        )
