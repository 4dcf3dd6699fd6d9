"""Compiles `origins`, and works out what each name in it stands for."""

from collections.abc import Iterator, Mapping

from fpf_core._base.errors import Fault, KeyPath, unknown
from fpf_core._compile.expressions import VALUE, Bound, Expressions
from fpf_core._compile.program import Provenance
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.origins import USER_MESSAGE, rule_of


def provenances_of(
    declared: Declarations, move_id: str, bound: Bound, expressions: Expressions
) -> Iterator[Provenance]:
    for source, written in declared.transitions[move_id].origins.items():
        path = ("transitions", move_id, "origins", source)
        rule = rule_of(written)
        origins = rule.from_
        names = [origin for origin in origins if isinstance(origin, str)]
        conditions = [
            expressions.compile(origin["when"], (*path, at, "when"), [*bound, VALUE])
            for at, origin in enumerate(origins)
            if isinstance(origin, Mapping)
        ]
        for name in names:
            expressions.faults += _faults_of(name, (*path, origins.index(name)), declared)
        values = expressions.compile(source, path, bound)
        if values:
            read = [each.path for each in expressions.inputs(source, bound)]
            yield Provenance(
                values=values,
                arguments=tuple(path[1] for path in read if path[0] == "args" and path[1:]),
                user_message=USER_MESSAGE in names,
                evidence=tuple(expressions.evidence[n] for n in names if n in declared.evidence),
                constants=tuple(name for name in names if name in expressions.constants),
                conditions=tuple(filter(None, conditions)),
                by_digits=rule.compare == "digits",
                refuses=rule.otherwise == "refuse",
            )


def _faults_of(name: str, path: KeyPath, declared: Declarations) -> Iterator[Fault]:
    constants = declared._settings.constants or {}
    evidence = declared.evidence.get(name)
    if name == USER_MESSAGE:
        if evidence or name in constants:
            yield Fault(path, f"this means the user's own words; give your {name} another name")
    elif evidence:
        if evidence.sources and not any(source.key for source in evidence.sources):
            yield Fault(
                path, f"a value is looked for among the keys of {name}, and it has no `key`"
            )
    elif name not in constants:
        yield Fault(path, unknown("origin", name, [USER_MESSAGE, *declared.evidence, *constants]))
    elif not isinstance(constants[name], list | tuple | set | frozenset):
        yield Fault(path, f"the constant {name} is not a list")
