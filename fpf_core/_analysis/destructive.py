"""Guesses from a name alone whether something destroys, spends or cannot be taken back."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DESTROYS = _words(
    "decommission del delete deprovision destroy drop erase expunge kill nuke obliterate overwrite"
    " prune purge remove rm rmdir rmtree shred shutdown teardown terminate truncate unlink wipe"
)
# Hard to take back, though often routine once a policy has put limits on them.
_COSTS = _words(
    "ban cancel charge clear deactivate disable discard evict pay refund reset revoke transfer"
    " uninstall withdraw"
)
# In `preview_delete`, the second word only names what is looked at.
_READS = _words(
    "analyse analyze ask assess calculate can check count describe draft dryrun estimate explain"
    " fetch find get has inspect is list lookup plan preview propose quote read request review"
    " search should show simulate suggest validate verify view"
)
_UNDOES = _words("abort approve deny prevent reject restore skip soft undo")
# These verbs are also nouns, so `refund_policy` gives back a policy; `delete_policy` destroys one.
_NOUNS = _words("ban charge pay refund transfer")
_REPORTS = _words("check count details history info plan policy quote status summary")
_REHEARSALS = _words("dryrun eligibility estimate preview")
_JOINS = _words("and or then")
_PHRASES = {
    "dry run": "dryrun",
    "force push": "overwrite",
    "look up": "lookup",
    "send money": "pay",
    "send payment": "pay",
    "shut down": "shutdown",
    "tear down": "teardown",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(_PHRASES)})\b")
_HANDOVER = re.compile(r"\btransfer (?:\w+ )?to (?:\w+ )?(?:human|agent|operator|support)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def sounds_destructive(name: str) -> bool:
    """Whole words count, in snake, kebab or camel case: `dropTable` does, `dropdown` does not."""
    return destructive_word(name) is not None


def destructive_word(name: str) -> str | None:
    text = _HANDOVER.sub("", " ".join(_WORD.findall(name)).lower())
    text = _PHRASE.sub(lambda match: _PHRASES[match[0]], text)
    clauses: list[list[str]] = [[]]
    for word in text.split():
        if word in _JOINS:
            clauses.append([])
        else:
            clauses[-1].append(word)
    return next(filter(None, map(_verb_that_destroys, clauses)), None)


def _verb_that_destroys(words: list[str]) -> str | None:
    for at, word in enumerate(words):
        if word in _READS or word in _UNDOES:
            return None
        if word in DESTROYS or word in _COSTS:
            excuses = _REHEARSALS | _REPORTS if word in _NOUNS else _REHEARSALS
            return None if words[at + 1 :] and words[-1] in excuses else word
    return None
