"""Notes on a turn's answers what the model is to read with them: advice, news, hints and debts."""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolMessage

from fpf_langgraph._adapter import results
from fpf_langgraph._adapter.messages import already_told, latest_turn, note_in, note_on
from fpf_langgraph._adapter.notes import mark_values
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime import repeats, wording
from fpf_langgraph._runtime.advice import advice_on
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.snapshot import Report


def annotate(
    turn: GuardedTurn, messages: Sequence[AnyMessage], ended: Sequence[tuple[Report | None, Output]]
) -> None:
    """Give each refusal its advice and, once the turn is over, the last answer the news."""
    guard, driver, last = turn.guard, turn.driver, None
    policy = guard.policy
    for about, output in ended if policy.enforcing else ():
        own = answer_in(output, about.call.id, guard.messages_key) if about else None
        if about and own and about.record and about.status == "asked":
            note_on(own, policy.sha256, waits_as=about.record.key)
        elif about and own and own.status == "error" and about.status in NOT_RUN:
            note_on(own, policy.sha256, refusal=own.text, advice=advice_on(about.verdict, own.text))
        last = own or last
    if last and driver.progress.is_over:
        _add_news(turn, messages, last)
    memories = driver.first_state.memory, driver.state.memory
    for _, output in ended if policy.enforcing else ():
        for each in results.messages_in(output, guard.messages_key):
            if isinstance(each, ToolMessage):
                mark_values(each, memories, policy)


def _add_news(turn: GuardedTurn, messages: Sequence[AnyMessage], answer: ToolMessage) -> None:
    guard, driver = turn.guard, turn.driver
    author = guard.policy.sha256
    late = [wording.late_text(r.tool, has_run=repeats.has_run(r)) for r in driver.progress.late]
    if late:
        note_on(answer, author, news=late)
    debts = turn.debts
    if not (guard.tells_changes or debts):
        return
    changes, told = already_told(messages, author)
    if guard.tells_changes:
        program, earlier = driver.progress.judge.program, driver.first_state.memory
        news = guard.notifier.news(driver.state.memory, changes, earlier, program)
        if news.changes:
            note_on(answer, author, changes=news.changes, news=news.sentences)
    engine, now_told = turn.engine_turn(), dict(told)
    gained = (*turn.gained_by_code, *driver.progress.gained)
    engine.gained = dict.fromkeys(gained if guard.tells_changes else ())
    was_refused = len(turn.calls) == 1 and turn.has_a_refusal
    sentences = engine.notes(now_told, warns=not was_refused).splitlines()
    tried = note_in(latest_turn(messages).message).get("debt") if debts else None
    debts = [d for d in debts if d.id not in told and (not d.call or d.id == tried)]
    if debts:
        sentences.append(wording.debts_text(debt.text for debt in debts))
        now_told |= {debt.id: [] for debt in debts}
    if sentences:
        new = {name: ids for name, ids in now_told.items() if told.get(name) != ids}
        note_on(answer, author, told=new, news=sentences)
