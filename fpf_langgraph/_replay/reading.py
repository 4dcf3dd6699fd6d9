"""From a file's lines to its runs, whether it holds transcripts or an audit log."""

from collections.abc import Iterable, Iterator
from itertools import chain

from fpf_langgraph._replay.audit import is_decision, read_audit_log
from fpf_langgraph._replay.judging import Replayer
from fpf_langgraph._replay.records import read_records
from fpf_langgraph._replay.runs import Run
from fpf_langgraph._replay.transcripts import read_transcripts


def read_runs(lines: Iterable[bytes], replayer: Replayer) -> Iterator[Run]:
    """Raises `BadRecord`, once the runs before the bad one have been given."""
    records = read_records(lines)
    first = next(records, None)
    if first is None:
        return
    if is_decision(first.value):
        yield from read_audit_log(chain([first], records))
    else:
        for transcript in read_transcripts(chain([first], records)):
            run = replayer.replay(transcript)
            run.unread = transcript.unread
            yield run
