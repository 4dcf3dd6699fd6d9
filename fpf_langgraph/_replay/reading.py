"""From a file's lines to its runs, whether it holds transcripts or an audit log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from itertools import chain, product, takewhile
from typing import Any

from fpf_core._seam import Program
from fpf_core._seam.sensitive import STARS, Masker
from fpf_core._seam.values import plain
from fpf_langgraph._replay.audit import begins_a_log, read_audit_log
from fpf_langgraph._replay.judging import Replayer
from fpf_langgraph._replay.messages import Transcript
from fpf_langgraph._replay.records import read_records
from fpf_langgraph._replay.rejudging import as_recorded, has_facts, judged_again
from fpf_langgraph._replay.runs import Run, Said
from fpf_langgraph._replay.transcripts import read_transcripts

Recording = Transcript | Run  # an audit log's runs come with their decisions

# The keys of a decision that outside data can reach.
_DATA = ("args", "facts", "slice")


def read_recordings(lines: Iterable[bytes]) -> Iterator[Recording]:
    """Raises `BadRecord`, once the recordings before the bad one have been given."""
    records = read_records(lines)
    first = next(records, None)
    if first is not None:
        read = read_audit_log if begins_a_log(first.value) else read_transcripts
        yield from read(chain([first], records))


def run_of(recording: Recording, replayer: Replayer) -> Run:
    return _hide_secrets(_judged(recording, replayer), replayer.engine._program)


def _judged(recording: Recording, replayer: Replayer) -> Run:
    """A logged run stays as recorded, unless it has its facts and the map or the host differs."""
    if isinstance(recording, Run):
        if not has_facts(recording):
            return recording
        maps = {decision["map"] for decision in recording.decisions()}
        differs = maps != {replayer.engine.map_sha256} or replayer.host.says_anything
        return (judged_again if differs else as_recorded)(recording, replayer)
    run = replayer.replay(recording)
    run.unread = recording.unread
    last = takewhile(lambda message: message.role != "assistant", reversed(recording.messages))
    run.last_heard = "\n\n".join([said.text for said in last if said.role == "user"][::-1])
    return run


def judged_under_each(recording: Recording, replayers: Sequence[Replayer]) -> list[Run]:
    """For comparing maps: none may know more than another, or show what another hides."""
    if isinstance(recording, Run):
        runs = [judged_again(recording, replayer) for replayer in replayers]
    else:
        runs = [_judged(recording, replayer) for replayer in replayers]
    for run, replayer in product(runs, replayers):
        _hide_secrets(run, replayer.engine._program)
    return runs


def read_runs(lines: Iterable[bytes], replayer: Replayer) -> Iterator[Run]:
    return (run_of(recording, replayer) for recording in read_recordings(lines))


def _hide_secrets(run: Run, program: Program) -> Run:
    """Mask a map's sensitive fields in a run that has been judged, before anything prints it."""
    if program.sensitive:
        masker = Masker(program.sensitive, run.vault)
        # A user may say a number long before any field names it, so all are learned first.
        for judged in run.calls():
            _shown(masker, judged.result)
            for decision in (*judged.earlier, judged.decision):
                _shown(masker, [decision["args"], decision.get("facts")])
        _hide_in_run(masker, run)
    return run


def _hide_in_run(masker: Masker, run: Run) -> None:
    run.system_prompt, run.last_heard = _shown(masker, [run.system_prompt, run.last_heard])
    for turn in run.turns:
        turn.heard, turn.said, turn.news = _shown(masker, [turn.heard, turn.said, turn.news])
    for judged in run.calls():
        judged.result = _shown(masker, judged.result)
        judged.left_open = {name: _shown(masker, text) for name, text in judged.left_open.items()}
        judged.said = Said(*_shown(masker, astuple(judged.said)))
        for decision in (*judged.earlier, judged.decision):
            _hide_in_decision(masker, decision)


def _hide_in_decision(masker: Masker, decision: Any) -> None:
    """One from an audit log may be older than the map's `sensitive`."""
    decision.update({key: _shown(masker, decision[key]) for key in _DATA if key in decision})
    for name, field in (("evidence", "key"), ("lookups", "args")):  # whose other keys are ours
        for entry in decision.get(name, ()):
            entry[field] = _shown(masker, entry.get(field))
    decision["reason"] = masker.sentence(decision["reason"])
    decision["warnings"] = list(map(masker.sentence, decision["warnings"]))
    for blocker in decision["blockers"]:
        blocker["message"] = masker.sentence(blocker["message"])
        for reading in blocker.get("values", ()):
            reading["value"], reading["key"] = _shown(masker, [reading["value"], reading["key"]])


def _shown(masker: Masker, value: Any) -> Any:
    try:
        return masker.shown(plain(value))
    except ValueError:  # too deep to search
        return STARS
