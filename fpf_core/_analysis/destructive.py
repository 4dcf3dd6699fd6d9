"""Guesses from a name alone whether something only reads, or cannot be taken back."""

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
# Fewer than those: `check_in`, `request_payout` and `query`, which may run any SQL, can write.
_ONLY_LOOKS = _words(
    "calculate count describe dryrun estimate fetch find get glob grep inspect list lookup ls"
    " preview read retrieve search show think view"
)
_WRITES = DESTROYS | _words(
    "add apply approve cancel clear create edit exec execute insert modify move rename replace"
    " reset revoke save send set submit update upload upsert write"
)
# Too loose for a name, as in `get_run`, but a description that starts with one says what it does.
_ACTS = _WRITES | _COSTS | _words("book buy change grant issue mark place post publish run sell")
_CHANGES = _words(
    "amend approve archive assign close complete edit modify patch reject reopen resolve restore"
    " return ship update"
)
_MAKES = re.compile(r"(?i)creat|upsert|overwrit|insert|\ba new\b|not exist|missing")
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
    "send payment request": "ask",
    "send payment": "pay",
    "shut down": "shutdown",
    "tear down": "teardown",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(_PHRASES)})\b")
_PAYMENT = re.compile(
    r"\b(?:create|execute|initiate|issue|make|send) (?:funds|payment|payout|wire)s?$|^wire money$"
)
_NEW_PAYEE = re.compile(r"\b(?:change|set|update) (?:bank|iban|payee|payout)\b")
_HANDOVER = re.compile(r"\btransfer (?:\w+ )?to (?:\w+ )?(?:human|agent|operator|support)")
_NAMESPACE = re.compile(r"__|[./:]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def destructive_word(name: str) -> str | None:
    """Whole words count, in snake, kebab or camel case: `dropTable` does, `dropdown` does not."""
    text = _NEW_PAYEE.sub("reset", _PAYMENT.sub("pay", _HANDOVER.sub("", _spaced(name))))
    return next(filter(None, map(_verb_that_destroys, _clauses(text))), None)


def is_clearly_a_read(name: str) -> bool:
    """`get_order` is. `get_or_create`, `search_replace` and `run_query` are not."""
    *namespace, own = _NAMESPACE.split(name)
    clauses = _clauses(_spaced(own))
    words = {*_spaced(" ".join(namespace)).split(), *(word for c in clauses for word in c)}
    rehearses = len(clauses) == 1 and not _REHEARSALS.isdisjoint(clauses[0][:1])
    only_looks = all(clause and clause[0] in _ONLY_LOOKS for clause in clauses)
    return only_looks and (rehearses or words.isdisjoint(_WRITES))


def needs_what_exists(name: str, description: str) -> bool:
    """`cancel_order` does. `write_file` and `update_or_create` may make something new."""
    changes = destructive_word(name) or not _CHANGES.isdisjoint(_spaced(name).split())
    return bool(changes) and not _MAKES.search(f"{_spaced(name)} {description}")


def nouns_in(name: str) -> set[str]:
    """What a tool is about: `order`, for both `cancel_orders` and `getOrder`."""
    words = set(_spaced(name).split()) - _ACTS - _READS - _CHANGES
    return {word.removesuffix("s") for word in words}


def begins_with_a_write(sentence: str) -> bool:
    """Whether a description starts like "Deletes the..." or "Send a..."."""
    first = next(iter(_spaced(sentence[:80]).split()), "")
    return not _ACTS.isdisjoint({first, first.removesuffix("s"), first.removesuffix("es")})


def _spaced(name: str) -> str:
    return _PHRASE.sub(lambda match: _PHRASES[match[0]], " ".join(_WORD.findall(name)).lower())


def _clauses(text: str) -> list[list[str]]:
    clauses: list[list[str]] = [[]]
    for word in text.split():
        if word in _JOINS:
            clauses.append([])
        else:
            clauses[-1].append(word)
    return clauses


def _verb_that_destroys(words: list[str]) -> str | None:
    for at, word in enumerate(words):
        if word in _READS or word in _UNDOES:
            return None
        if word in DESTROYS or word in _COSTS:
            excuses = _REHEARSALS | _REPORTS if word in _NOUNS else _REHEARSALS
            return None if words[at + 1 :] and words[-1] in excuses else word
    return None
