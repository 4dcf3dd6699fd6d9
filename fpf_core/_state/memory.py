"""Everything that one conversation remembers, and the format in which it is stored."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fpf_core._base.fields import parse_risk
from fpf_core._base.freshness import Record
from fpf_core._base.json import canonical, compact
from fpf_core._base.vault import Vault
from fpf_core._compile.program import UNREADABLE_KEY, Evidence
from fpf_core._state.said import Said, merged

STATE_FORMAT = 1
SECRETS = "secrets"  # the key of a saved state that has the real values
MAX_RECORD_CHARS = 2**20
MAX_RECORDS = 10_000
NO_ROOM = f"{MAX_RECORDS:,} records of it are already held"


@dataclass(kw_only=True)
class Memory:
    """Plain data with no reference to a map. Field names are the stored format's keys."""

    context: str | None
    state: str | None
    origin: str | None = None  # a state that the host named, and no move does
    step: int = 0
    began: float
    task: str = ""
    actor: str | None = None
    roles: tuple[str, ...] = ()
    risk_level: str = "normal"
    # By evidence id, then by key.
    evidence: dict[str, dict[str, Record]] = field(default_factory=dict)
    pinned: dict[str, dict[str, str]] = field(default_factory=dict)
    # By budget id, then by key: (time, amount) for each charge.
    spent: dict[str, dict[str, list[tuple[float, str]]]] = field(default_factory=dict)
    work: dict[str, Record] = field(default_factory=dict)
    plan_progress: dict[str, int] = field(default_factory=dict)
    assignments: dict[str, Record] = field(default_factory=dict)
    speech_acts: dict[str, Record] = field(default_factory=dict)
    grants: dict[str, Record] = field(default_factory=dict)  # remembered yeses
    # The step at which each duty was last accepted, or None once it is released.
    duties: dict[str, int | None] = field(default_factory=dict)
    # By commitment id, then by key: the calls that are owed, and since when.
    debts: dict[str, dict[str, Record]] = field(default_factory=dict)
    pending: set[str] = field(default_factory=set)
    denials: dict[str, str] = field(default_factory=dict)
    said: tuple[str, ...] = ()  # the user's messages, as `said.py` keeps them
    # By call under way: the evidence that its result may drop.
    doubts: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def vault(self) -> Vault:
        """The real values of its masks. It is no field, so that no ledger is ever given it."""
        return Vault()

    def keep(self, evidence: Evidence, key: str, record: Record) -> None:
        """Store a record. Raises `ValueError`, having changed nothing, if it may not be stored."""
        if record.value is not None and len(compact(record.value)) > MAX_RECORD_CHARS:
            raise ValueError(f"it is larger than {MAX_RECORD_CHARS:,} characters")
        if not self.has_room(evidence, key):
            raise ValueError(NO_ROOM)
        if evidence.write_once and not record.problem:
            value = canonical(record.value)
            if self.pinned.setdefault(evidence.id, {}).setdefault(key, value) != value:
                return
        self.evidence.setdefault(evidence.id, {})[key] = record

    def hear(self, said: Said) -> None:
        """Add the user's later messages to those that it has."""
        self.said = merged(self.said, said)

    def has_room(self, evidence: Evidence, key: str) -> bool:
        """There is always room to note that there was none."""
        records = self.evidence.get(evidence.id, {})
        return len(records) < MAX_RECORDS or key in records or key == UNREADABLE_KEY

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"format": STATE_FORMAT}
        data |= _STORED.dump_python(self, mode="json", exclude_defaults=True)
        if self.pending:
            data["pending"] = sorted(self.pending)
        secrets = self.vault.to_json(data) if "vault" in vars(self) else None
        if secrets:
            data[SECRETS] = secrets
        return data

    @classmethod
    def from_json(cls, data: Any) -> "Memory":
        """Raises `ValueError` for anything that `to_json` did not write.

        The records' values stay shared with `data`. The engine never changes one in place.
        """
        if not isinstance(data, dict) or "format" not in data:
            raise ValueError("this is not a saved state: it has no format number")
        if data["format"] != STATE_FORMAT:
            raise ValueError(
                f"this release reads state format {STATE_FORMAT}, not {data['format']}"
            )
        try:
            memory = _STORED.validate_python(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise ValueError(f"the saved state is damaged at {where}: {first['msg']}") from None
        memory.risk_level = parse_risk(memory.risk_level)
        if SECRETS in data:
            memory.vault.take_in(data[SECRETS])
        return memory


_STORED = TypeAdapter(Memory)
