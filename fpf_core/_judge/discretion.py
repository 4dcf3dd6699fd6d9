"""Keeps secrets out of what a case has found, before anyone reads it."""

from dataclasses import replace

from fpf_core._base.masking import Masker
from fpf_core._base.outcome import Blocker
from fpf_core._judge.case import Case, Caution


def hide_secrets(case: Case) -> None:
    masker = case.at.masker
    case.blockers = tuple(_discreet(blocker, masker) for blocker in case.blockers)
    case.escalations = tuple(_discreet(reason, masker) for reason in case.escalations)
    case.warnings = tuple(Caution(*map(masker.sentence, warning)) for warning in case.warnings)


def _discreet(blocker: Blocker, masker: Masker) -> Blocker:
    values = tuple(
        reading._replace(value=masker.shown(reading.value), key=masker.shown(reading.key))
        for reading in blocker.values
    )
    message, told = masker.sentence(blocker.message), masker.sentence(blocker.explanation)
    return replace(blocker, message=message, values=values, _told=told)
