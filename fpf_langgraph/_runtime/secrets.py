"""A turn's sensitive values: hidden from its calls' records, and kept for its conditions.

The ledger gets only masks. The real values that those stand for are saved with the thread's
checkpoints, where its messages already are, so every worker and every agent of the thread has them.
Each save adds a document and none is replaced, so tasks that save at once lose nothing.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fpf_core._seam import objection
from fpf_core._seam.sensitive import (
    STARS,
    Masker,
    Secret,
    SensitiveFields,
    Unmatched,
    Vault,
    has_a_lost_secret,
    real,
    secrets_in,
    with_leaves,
)
from fpf_core._seam.values import plain
from fpf_langgraph._runtime.answers import VoidAnswer
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.state import Json

SECRETS_FORMAT = 1

_NOT_HELD = objection("arguments", "a sensitive argument is stars, and not its real value")


class Secrets:
    """Only a turn whose map has sensitive fields has one."""

    def __init__(self, fields: SensitiveFields, vault: Vault, saved: Iterable[Json] = ()) -> None:
        """`saved` is every document that `unsaved` has given for the thread, the latest first."""
        self.vault, self.masker = vault, Masker(fields, vault)
        self._saved: set[str] = set()
        # By call: sensitive defaults that its tool makes afresh, and that no message holds.
        self._defaults: dict[str, Json] = {}
        for document in saved:
            if document["format"] != SECRETS_FORMAT:
                found = document["format"]
                raise ValueError(f"this release reads secrets format {SECRETS_FORMAT}, not {found}")
            vault.take_in(document["secrets"])
            self._defaults = document["defaults"] | self._defaults
            self._saved.update(document["secrets"], document["defaults"])

    def unsaved(self) -> Json | None:
        """A document with what has been learned since the last, for the caller to save."""
        self.vault.keep_all_sought()
        masks = [mask for mask in [*self.vault.kept] if mask not in self._saved]
        defaults = {key: made for key, made in [*self._defaults.items()] if key not in self._saved}
        if not (masks or defaults):
            return None
        self._saved.update(masks, defaults)
        return {
            "format": SECRETS_FORMAT,
            "secrets": self.vault.to_json(masks),
            "defaults": defaults,
        }

    def hiding(self, call: Call) -> Call:
        """The same call, which is prepared with its sensitive arguments hidden."""
        prepare = _Hiding(self, call, {}, self._defaults)
        return replace(call, prepare=prepare, accept_edit=self._edit_of)

    def hiding_stored(self, masked: Json, make: Callable[[Json], Call]) -> Call:
        """A call with arguments that may be masks. Its tool gets their real values."""
        restored = self.vault.restored(masked)
        call = make(real(self.masker.concealed(restored)))
        # Text that only repeats a secret was judged as plain text, and must be so again.
        stored = with_leaves(restored, lambda leaf: leaf.value if _is_an_echo(leaf) else leaf)
        return replace(call, prepare=_Hiding(self, call, stored, self._defaults))

    def hidden(self, prepared: Prepared, already: Json | None = None) -> Prepared:
        """`already` has secrets that the call was made of, under whatever names."""
        proposal, masker = prepared.proposal, self.masker
        try:
            masker.concealed(plain(prepared.sent))  # as it was spelled, which an error may quote
            args, shown = masker.concealed(plain(proposal.args)), plain(prepared.shown)
        except ValueError:  # too deep to judge, so it never runs
            return prepared._replace(shown=STARS)
        if already and isinstance(args, dict):
            args |= {name: held for name, held in already.items() if real(held) == args.get(name)}
            shown = args
        flaw = proposal.objection or (_NOT_HELD if has_a_lost_secret(args) else None)
        proposal = replace(proposal, args=args, objection=flaw)
        return prepared._replace(proposal=proposal, shown=masker.shown(shown))

    def _edit_of(self, edit: Json, prepared: Prepared) -> Json:
        """A person's edit, whole and as it may be stored. Raises `VoidAnswer`."""
        proposal = prepared.proposal
        was = proposal.args if proposal.move is None else prepared.sent
        try:
            # What nobody was shown is never handed to another tool.
            same_tool = edit["name"] == proposal.tool
            args = self.masker.unmasked(plain(edit["args"]), was, dropped_too=same_tool)
        except ValueError as error:
            raise VoidAnswer(f"The edit cannot be used: {error}.") from None
        return {"name": edit["name"], "args": self.masker.for_storage(args)}


def _is_an_echo(leaf: Any) -> bool:
    return isinstance(leaf, Secret) and leaf.is_echo and not leaf.is_lost


@dataclass(frozen=True, slots=True)
class _Hiding:
    """A call's `prepare`, which works on real values, between records that have none."""

    secrets: Secrets
    call: Call
    stored: Json
    defaults: dict[str, Json]

    def __call__(self, name: str, args: Any, shown: Json | None) -> Prepared:
        if args is not self.call.args:  # an edit, from the record
            restored = self.secrets.vault.restored(args)
            if has_a_lost_secret(restored):
                lacking = self.secrets.hidden(self.call.prepare(name, args, None))
                return lacking._replace(proposal=replace(lacking.proposal, objection=_NOT_HELD))
            args = real(restored)
        prepared = self._with_defaults_as_shown(
            lambda fixed: self.call.prepare(name, args, fixed), shown
        )
        if not prepared.proposal.objection:
            self._note_defaults(prepared, args)
        return self.secrets.hidden(prepared, self.stored)

    def _with_defaults_as_shown(
        self, prepare: Callable[[Json | None], Prepared], shown: Json | None
    ) -> Prepared:
        fresh = prepare(None)
        if shown is None or fresh.proposal.objection:
            return fresh
        with suppress(Unmatched):  # the call has changed since, which its verdict will say
            fixed = self.secrets.masker.unmasked(shown, fresh.shown)
            fixed |= self.defaults.get(self.call.key, {})
            if fixed != real(fresh.shown):
                return prepare(fixed)
        return fresh

    def _note_defaults(self, prepared: Prepared, args: Json) -> None:
        made = {name: plain(value) for name, value in prepared.sent.items() if name not in args}
        if secrets_in(self.secrets.masker.concealed(made)):
            self.defaults.setdefault(self.call.key, made)
