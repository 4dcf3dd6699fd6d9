"""Compiles what a map says about the conversation: what is owed, hinted and withheld."""

from collections import defaultdict
from collections.abc import Iterable

from fpf_core._base.conditions import Condition
from fpf_core._base.errors import Fault
from fpf_core._compile.evidence import parameters_of
from fpf_core._compile.expressions import OF_A_CALL, Expressions
from fpf_core._compile.program import Evidence, Hint, Need, Obligation, Recipe, Withheld
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.logic import Test, expressions_in
from fpf_core._declare.primitives import DecisionRule


def obligations_of(declared: Declarations, expressions: Expressions) -> dict[str, Obligation]:
    obligations = {}
    for name, commitment in declared.commitments.items():
        after, owed, path = commitment.after, commitment.met_by, ("commitments", name, "met_by")
        if not (after and owed and owed.tool):
            continue
        call = None
        if owed.call is not False:
            parameters = parameters_of(owed, owed.call, (*path, "call"), expressions) or {}
            call = Recipe(owed.tool[0], parameters, bool(owed.key), fetched=False, lists=False)
        obligations[name] = Obligation(
            id=name,
            text=" ".join((commitment.description or commitment.label).split()),
            tools=owed.tool,
            key=expressions.compile(owed.key, (*path, "key"), OF_A_CALL),
            when=expressions.compile(owed.when, (*path, "when"), OF_A_CALL),
            call=call,
            hides_keys=expressions.may_be_withheld(after.key),
        )
    return obligations


def conditions_of(
    rules: Iterable[DecisionRule], bound: Iterable[str], expressions: Expressions
) -> dict[Test, Condition]:
    """The CEL in some rules' conditions, compiled to read these variables."""
    compiled = {
        test: expressions.compile(test.source, ("rules", rule.rule_id, "condition"), bound)
        for rule in rules
        for test in expressions_in(rule.condition)
    }
    return {test: condition for test, condition in compiled.items() if condition}


def hints_of(declared: Declarations, expressions: Expressions) -> dict[str, list[Hint]]:
    hints = defaultdict(list)
    for name, rule in declared.rules.items():
        if rule.about:
            tests = conditions_of([rule], [rule.about], expressions)
            if any("args" in test.reads and not test.is_python for test in tests.values()):
                problem = "'args' cannot be read here: the hint comes with a record, not a call"
                expressions.faults.append(Fault(("rules", name, "condition"), problem))
            hints[rule.about].append(Hint(rule, tests))
    return dict(hints)


def withholding_of(declared: Declarations, expressions: Expressions) -> dict[str, list[Withheld]]:
    by_tool = defaultdict(list)
    for name, entry in declared.withhold.items():
        exposure = expressions.exposures[name]
        of_a_call = {variable: Need(Evidence(variable), variable) for variable in OF_A_CALL}
        withheld = Withheld(
            fields=exposure.fields,
            until=expressions.needs(entry.until, ("withhold", name, "until"), of_a_call),
            variables=exposure.variables,
            whole=exposure.whole,
            reshaped=exposure.reshaped,
            keys=exposure.keys,
        )
        for tool in entry.tool:
            by_tool[tool].append(withheld)
    return dict(by_tool)
