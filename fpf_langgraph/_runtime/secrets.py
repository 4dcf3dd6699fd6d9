"""A turn's sensitive values: hidden from its calls' records, and kept for its conditions.

The ledger gets only masks. The real values that those stand for are saved with the thread's
checkpoints, where its messages already are, so every worker and every agent of the thread has them.
Each save adds a document and none is replaced, so tasks that save at once lose nothing.
"""

from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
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
    unmasked,
    with_leaves,
)
from fpf_core._seam.values import plain
from fpf_langgraph._runtime.answers import VoidAnswer
from fpf_langgraph._runtime.calls import Call, Prepare, Prepared
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.task import Task

SECRETS_FORMAT = 1

_NAME = "secrets"
_NOT_HELD = objection("arguments", "a sensitive argument is stars, and not its real value")


class Secrets:
    """Only a turn whose map has sensitive fields has one."""

    def __init__(self, fields: SensitiveFields, task: Task) -> None:
        self.vault = Vault() if task.can_pause else task.run.vault
        self.masker = Masker(fields, self.vault)
        self._saved: set[str] = set()
        self._former_keys: dict[Call, str] = {}
        # By call: sensitive defaults that its tool makes afresh, and that no message holds.
        self._defaults: dict[str, Json] = {}

    @classmethod
    async def of(cls, fields: SensitiveFields, task: Task) -> "Secrets":
        secrets = cls(fields, task)
        await secrets._load(task)
        return secrets

    async def _load(self, task: Task) -> None:
        for saved in await task.load_all(_NAME) if task.can_pause else ():
            if saved["format"] != SECRETS_FORMAT:
                found = saved["format"]
                raise ValueError(f"this release reads secrets format {SECRETS_FORMAT}, not {found}")
            self.vault.take_in(saved["secrets"])
            self._defaults = saved["defaults"] | self._defaults
            self._saved.update(saved["secrets"], saved["defaults"])

    async def save(self, task: Task) -> None:
        masks = [mask for mask in [*self.vault.kept] if mask not in self._saved]
        defaults = {key: made for key, made in [*self._defaults.items()] if key not in self._saved}
        if task.can_pause and (masks or defaults):
            secrets = self.vault.to_json(masks)
            document = {"format": SECRETS_FORMAT, "secrets": secrets, "defaults": defaults}
            await task.save(_NAME, lambda: document)
            self._saved.update(masks, defaults)

    def watch_over(self, call: Call) -> None:
        """From now on, the call is prepared with its sensitive arguments hidden."""
        if isinstance(call.prepare, _Hiding):
            return
        of_a_lookup = self.vault.restored(call.args) if call.is_lookup else {}
        if call.is_lookup:
            call.args = real(self.masker.concealed(of_a_lookup))
        call.prepare = _Hiding(self, call, call.prepare, of_a_lookup, self._defaults)
        call.accept_edit = partial(self._edit_of, call)

    def identify(self, call: Call, thread_key: str, message_id: str) -> list[str]:
        """Give the call a key that is no way to test a guess at a secret. Returns keys to read."""
        self.watch_over(call)
        call.key = call.key_in(thread_key, message_id, self._starred)
        self._former_keys[call] = call.key_in(thread_key, message_id)
        return [call.key, self._former_keys[call]]

    def recognise(self, records: Container[str]) -> None:
        """A call that was recorded before its fields became sensitive is still that call."""
        for call, key in list(self._former_keys.items()):
            if key in records:
                call.key = key

    def _starred(self, args: Any) -> Any:
        concealed = self.masker.concealed(plain(args))
        return with_leaves(concealed, lambda leaf: STARS if isinstance(leaf, Secret) else leaf)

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

    def _edit_of(self, call: Call, edit: Json) -> Json:
        """A person's edit, whole and as it may be stored. Raises `VoidAnswer`."""
        proposal = call.prepared.proposal
        was = proposal.args if proposal.move is None else call.prepared.sent
        try:
            # What nobody was shown is never handed to another tool.
            same_tool = edit["name"] == proposal.tool
            args = unmasked(self.masker, plain(edit["args"]), was, dropped_too=same_tool)
        except ValueError as error:
            raise VoidAnswer(f"The edit cannot be used: {error}.") from None
        return {"name": edit["name"], "args": self.masker.for_storage(args)}


@dataclass(frozen=True, slots=True)
class _Hiding:
    """A call's `prepare`, which works on real values, between records that have none."""

    secrets: Secrets
    call: Call
    prepare: Prepare
    of_a_lookup: Json
    defaults: dict[str, Json]

    def __call__(self, name: str, args: Any, shown: Json | None) -> Prepared:
        if args is not self.call.args:  # an edit, from the record
            restored = self.secrets.vault.restored(args)
            if has_a_lost_secret(restored):
                lacking = self.secrets.hidden(self.prepare(name, args, None))
                return lacking._replace(proposal=replace(lacking.proposal, objection=_NOT_HELD))
            args = real(restored)
        prepared = self._with_defaults_as_shown(
            lambda fixed: self.prepare(name, args, fixed), shown
        )
        if not prepared.proposal.objection:
            self._note_defaults(prepared, args)
        return self.secrets.hidden(prepared, self.of_a_lookup)

    def _with_defaults_as_shown(
        self, prepare: Callable[[Json | None], Prepared], shown: Json | None
    ) -> Prepared:
        fresh = prepare(None)
        if shown is None or fresh.proposal.objection:
            return fresh
        with suppress(Unmatched):  # the call has changed since, which its verdict will say
            fixed = unmasked(self.secrets.masker, shown, fresh.shown)
            fixed |= self.defaults.get(self.call.key, {})
            if fixed != real(fresh.shown):
                return prepare(fixed)
        return fresh

    def _note_defaults(self, prepared: Prepared, args: Json) -> None:
        made = {name: plain(value) for name, value in prepared.sent.items() if name not in args}
        if secrets_in(self.secrets.masker.concealed(made)):
            self.defaults.setdefault(self.call.key, made)
