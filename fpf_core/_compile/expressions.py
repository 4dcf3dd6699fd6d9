"""Compiles a map's expressions, each against the names that it may read."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from fpf_core._base.conditions import (
    AFTER_A_CALL,
    ALWAYS_VISIBLE,
    Condition,
    Scope,
    compile_condition,
    is_variable_name,
)
from fpf_core._base.errors import Fault, KeyPath
from fpf_core._base.fields import Predicate
from fpf_core._base.formats import migrated
from fpf_core._base.json import plain
from fpf_core._base.masking import SensitiveFields
from fpf_core._base.syntax import (
    binders_in,
    names_in,
    paths_in,
    with_names_replaced,
    with_numbers_spelled,
)
from fpf_core._compile.exposure import Exposure, keyed_by_secrets
from fpf_core._compile.program import APPROVER, Evidence, Input, Need
from fpf_core._compile.requirements import evidence_and_name, requirements_in
from fpf_core._declare.declarations import Declarations

Written = str | Predicate | None
# The variables that hold evidence, and the need that bound each.
Bound = dict[str, Need]

VALUE = "value"
OF_A_CALL = ("result", "artifact")
# Each is a variable only under one key of the file, so a map may also use the name for its own.
LOCAL_VARIABLES = (APPROVER, VALUE, "key")
TAKEN = "conditions already use this name"
_IN_QUOTES = "it is an expression, so plain words go in quotes of their own: '\"Like this.\"'"

MAX_EXPANDED_CHARS = 50_000  # definitions that each read another twice would grow without end


class Expressions:
    """What does not compile is noted in `faults`, and left out."""

    def __init__(self, declared: Declarations, evidence: Mapping[str, Evidence]) -> None:
        self.faults: list[Fault] = []
        self.constants = plain(declared._settings.constants or {})
        # A Python map need not register the evidence that it uses.
        used = [evidence_and_name(name, evidence)[1] for _, name in requirements_in(declared)]
        self.evidence_variables = tuple(dict.fromkeys([*evidence, *used]))
        self._is_of_format_1 = declared._settings.fpf == 1
        defined = declared._settings.define or {}
        names = {*ALWAYS_VISIBLE, *AFTER_A_CALL, *self.constants, *self.evidence_variables}
        self._variables = frozenset(filter(is_variable_name, names | defined.keys()))
        self._definitions = Definitions(defined)
        self._check_definitions()
        named = declared._settings.sensitive
        self.sensitive = SensitiveFields(named) if named else None
        self.keyed_by_secrets = (
            keyed_by_secrets(declared, self.sensitive, self._definitions.expanded)
            if self.sensitive
            else frozenset()
        )
        self.exposures = {
            name: Exposure(declared, entry, self._definitions.expanded)
            for name, entry in declared.withhold.items()
        }
        self._for_good = [name for name, entry in declared.withhold.items() if not entry.until]
        self.evidence = dict(evidence)
        for exposure in self.exposures.values():
            for name in exposure.evidence_keyed_by_it():
                self.evidence[name] = replace(evidence.get(name) or Evidence(name), hides_keys=True)
        # Many moves share a gate, and most keys are spelled alike.
        self._compiled: dict[tuple[str, tuple[str, ...]], Condition] = {}

    def compile(
        self, source: Written, path: KeyPath, bound: Iterable[str] = (), advice: str = ""
    ) -> Condition | None:
        if source is None:
            return None
        visible = (*ALWAYS_VISIBLE, *self.constants, *bound)
        for name in filter(self._definitions.defined.__contains__, LOCAL_VARIABLES):
            # A definition is written in where it is read, so it would stand in for the variable.
            fault = Fault(("define", name), TAKEN)
            if name in visible and fault not in self.faults:
                self.faults.append(fault)
        try:
            if callable(source):
                return self._whole(source, visible)
            if (source, visible) not in self._compiled:
                self._compiled[source, visible] = self._whole(source, visible)
            return self._compiled[source, visible]
        except ValueError as error:
            self.faults.append(Fault(path, f"{error}; {advice}" if advice else str(error)))
            return None

    def sentence(self, source: Written, path: KeyPath, bound: Iterable[str]) -> Condition | None:
        """Compile what is said to the user. It joins the conversation, which the model reads."""
        written = self.compile(source, path, bound, _IN_QUOTES)
        if written is None or not isinstance(source, str):
            return written
        whole = self._definitions.expanded(source)
        for name in self._for_good:
            if self.exposures[name].is_read_by(whole):
                problem = f"the model would read this, and withhold.{name} keeps a field from it"
                self.faults.append(Fault(path, problem))
        spelled = self.compile(with_numbers_spelled(whole), path, bound)
        return spelled and replace(spelled, source=written.source)

    def key(
        self, evidence_id: str, source: Written, path: KeyPath, bound: Iterable[str]
    ) -> Condition | None:
        """Compile an expression that says which records of some evidence are meant."""
        key = self.compile(source, path, bound)
        is_secret = key and evidence_id in self.keyed_by_secrets
        return replace(key, gives_secrets=True) if key and is_secret else key

    def needs(
        self, required: Mapping[str, Written], path: KeyPath, bound: Bound, optional: bool = False
    ) -> tuple[Need, ...]:
        """Compile requirements in order, adding each to what is `bound` for later expressions."""
        needs = []
        for written, key in required.items():
            evidence_id, name = evidence_and_name(written, self.evidence)
            evidence = self.evidence.get(evidence_id) or Evidence(evidence_id)
            compiled = None if key == "*" else self.key(evidence_id, key, (*path, written), bound)
            inputs = self.inputs(key, bound) if compiled else ()
            bound[name] = Need(evidence, name, compiled, key == "*", optional, inputs)
            needs.append(bound[name])
        return tuple(needs)

    def may_be_withheld(self, *sources: object) -> bool:
        """Whether one of these expressions may give a value that the model is not to see."""
        exposures = self.exposures.values()
        return any(each.reaches(source, OF_A_CALL) for each in exposures for source in sources)

    def expanded(self, source: str) -> str:
        """An expression that has compiled, as it is evaluated: with its definitions written in."""
        whole = self._definitions.expanded(source)
        return migrated(whole, self.evidence_variables) if self._is_of_format_1 else whole

    def inputs(self, source: Written, bound: Bound) -> tuple[Input, ...]:
        """What an expression reads. Of a Python function, only what it can see is known."""
        if source is None:
            return ()
        paths: Iterable[tuple[str, ...]] = ()
        if callable(source):
            paths = [(name,) for name in ("args", *bound)]
        else:
            with suppress(ValueError):  # compiling it has reported that
                paths = dict.fromkeys(paths_in(self._definitions.expanded(source)))
        return tuple(
            Input(path, bound.get(path[0]))
            for path in paths
            if path[0] in bound or path[0] in ALWAYS_VISIBLE or path[0] in self.constants
        )

    def _whole(self, source: str | Predicate, visible: tuple[str, ...]) -> Condition:
        """A definition within it needs no vault, as it is given the real values."""
        condition = self._compile(source, visible)
        return replace(condition, reads_secrets=True) if self.sensitive else condition

    def _compile(self, source: str | Predicate, visible: tuple[str, ...]) -> Condition:
        local = [name for name in LOCAL_VARIABLES if name in visible]
        variables = self._variables.union(local) if local else self._variables
        defined = self._definitions.defined
        condition = compile_condition(source, (*visible, *defined), variables)
        if isinstance(source, str) and (defined or self._is_of_format_1):
            try:
                whole = self.expanded(source)
                written_in = compile_condition(whole, (*visible, *defined), variables)
            except ValueError as error:
                names = " and ".join(repr(name) for name in condition.reads if name in defined)
                cause = f"with {names} written in" if names else "as format 2 would say it"
                raise ValueError(f"{cause}, {error}") from None
            condition = replace(written_in, source=condition.source)
        if defined.keys().isdisjoint(condition.reads):
            return condition
        definition = cache(lambda name: self._compile(defined[name], visible))
        return with_functions(condition, visible, definition)

    def _check_definitions(self) -> None:
        """Each may read any variable. Whether that is there is checked wherever it is used."""
        anything = (*sorted(self._variables - self._definitions.defined.keys()), *LOCAL_VARIABLES)
        for name, source in self._definitions.defined.items():
            try:
                self._compile(source, anything)
            except ValueError as error:
                self.faults.append(Fault(("define", name), str(error)))


class Definitions:
    def __init__(self, defined: Mapping[str, str | Predicate]) -> None:
        self.defined = defined
        self._expanded: dict[str, str] = {}

    def expanded(self, source: str, within: tuple[str, ...] = ()) -> str:
        """The source with each CEL definition in place of its name. Raises `ValueError`."""
        read = names_in(source) if self.defined else ()
        names = [name for name in read if isinstance(self.defined.get(name), str)]
        if not names:
            return source
        texts = {name: self._text_of(name, within) for name in names}
        for variable in (binder.variable for binder in binders_in(source)):
            for name, text in texts.items():
                own = [binder.variable for binder in binders_in(text)]
                if variable == name or (variable in names_in(text) and variable not in own):
                    raise ValueError(f"the definition {name!r} uses the name {variable!r} too")
        expanded = with_names_replaced(source, texts)
        if len(expanded) > MAX_EXPANDED_CHARS:
            raise ValueError(f"with its definitions it is over {MAX_EXPANDED_CHARS:,} characters")
        return expanded

    def _text_of(self, name: str, within: tuple[str, ...]) -> str:
        if name in within:
            circle = (*within[within.index(name) :], name)
            raise ValueError(f"{name!r} is defined by itself: {' reads '.join(circle)}")
        if name not in self._expanded:
            self._expanded[name] = self.expanded(str(self.defined[name]), (*within, name))
        return self._expanded[name]


def with_functions(
    condition: Condition, visible: Collection[str], definition: Callable[[str], Condition]
) -> Condition:
    """Where Python is on either side there is no text to write in, so a name is looked up."""

    def function(scope: Mapping[str, Any]) -> Any:
        def lookup(name: str) -> Any:
            return scope[name] if name in visible else definition(name).evaluate(scope.__getitem__)

        variables = Scope(lookup, condition.reads)
        return condition.function(variables if condition.is_python else dict(variables))

    return replace(condition, reads=tuple(visible), function=function, is_python=True)
