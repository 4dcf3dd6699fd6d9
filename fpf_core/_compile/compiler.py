"""Turns a map into a `Program`, once, so that deciding a move never searches the map.

Compiling carries on past faults and dangling names, so that one error can list them all.
"""

import pickle
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import translate
from weakref import WeakKeyDictionary

from fpf_core._base.errors import KeyPath
from fpf_core._base.fields import Predicate
from fpf_core._compile.bearing import Bearings
from fpf_core._compile.checks import standalone_gates
from fpf_core._compile.conversation import conditions_of, hints_of, withholding_of
from fpf_core._compile.evidence import evidence_of, recipes_of, sources_by_tool
from fpf_core._compile.expressions import OF_A_CALL, Expressions
from fpf_core._compile.moves import MoveCompiler, within
from fpf_core._compile.program import Context, Move, Program
from fpf_core._compile.roles import implied_roles, standings
from fpf_core._compile.validate import Validator, states_by_context
from fpf_core._declare.declarations import NO_CONTEXT, SECTIONS, Declarations, home
from fpf_core._declare.primitives import Start

GUARD_VARIABLES = ("move", "context", "state", "roles", "risk_level")

# Loading compiles a map to find its faults. An engine reuses that, unless the map has changed.
_LOADED: WeakKeyDictionary[Declarations, tuple[bytes, Program]] = WeakKeyDictionary()


def compile_map(
    semantic_map: Declarations,
    guards: Sequence[Predicate] = (),
    *,
    from_file: bool = False,
    unreadable: Collection[KeyPath] = (),
) -> Program:
    """Raises `MapError`. A file is held to more than Python is: it names its start and evidence."""
    if semantic_map in _LOADED and not guards:
        as_loaded, program = _LOADED[semantic_map]
        if as_loaded == _snapshot(semantic_map):
            return program
    faults = Validator(semantic_map, from_file, unreadable).faults()
    expressions = Expressions(semantic_map, evidence_of(semantic_map))
    program = _program(semantic_map, expressions, guards)
    if () not in unreadable:  # with the constants unreadable, every use of one would be a fault
        faults += expressions.faults
    if faults:
        raise semantic_map._error(list(dict.fromkeys(faults)))
    snapshot = _snapshot(semantic_map) if from_file else None
    if snapshot:
        _LOADED[semantic_map] = snapshot, program
    return program


def _snapshot(semantic_map: Declarations) -> bytes | None:
    """Bytes that change with any edit, however deep. None if the map holds, say, a lambda."""
    sections = [getattr(semantic_map, name) for name in SECTIONS]
    try:
        return pickle.dumps([semantic_map._settings, sections])
    except Exception:  # a user's object may refuse in any way
        return None


def _program(
    declared: Declarations, expressions: Expressions, guards: Sequence[Predicate]
) -> Program:
    settings, compiler = declared._settings, MoveCompiler(declared, expressions)
    moves = {move_id: compiler.move(t) for move_id, t in declared.transitions.items()}
    moves_by_tool, moves_checking = defaultdict(list), defaultdict(list)
    for move in moves.values():
        for tool in dict.fromkeys(move.tools):
            moves_by_tool[tool].append(move)
        checks = (*move.checks, *move.commitments)
        if move.tests or any(check.may_fail_without_arguments for check in checks):
            for name in {need.evidence.id for need in move.all_needs() if need.is_by_argument}:
                moves_checking[name].append(move)
    if not moves:  # so that no move has compiled them, to find their faults
        conditions_of(declared.rules.values(), expressions.evidence_variables, expressions)
    start = settings.start or Start()
    has_start = settings.start or not declared.contexts
    implied = implied_roles(declared.roles)
    incompatible = {
        i: r.incompatible_with for i, r in declared.roles.items() if r.incompatible_with
    }
    recipes = recipes_of(declared, expressions)
    custom_guards = (
        expressions.compile(guard, ("guards", at), GUARD_VARIABLES)
        for at, guard in enumerate(guards)
    )
    return Program(
        start_context=home(declared, start.context) if has_start else None,
        start_state=start.state,
        constants=expressions.constants,
        contexts=_contexts(declared, compiler, moves, start),
        moves=moves,
        moves_by_tool=dict(moves_by_tool),
        moves_checking=dict(moves_checking),
        sources_by_tool=sources_by_tool(declared, expressions),
        recipes=recipes,
        fetched_tools=frozenset(r.tool for found in recipes.values() for r in found if r.fetched),
        free_tools=re.compile("|".join(map(translate, settings.free_tools)) or "(?!)"),
        failed_if=expressions.compile(settings.failed_if, ("failed_if",), OF_A_CALL),
        evidence=expressions.evidence,
        gates=standalone_gates(declared, expressions),
        budgets=dict(declared.budgets),
        hears_the_user=any(p.user_message for move in moves.values() for p in move.origins),
        sensitive=expressions.sensitive,
        keyed_by_secrets=expressions.keyed_by_secrets,
        implied_roles=implied,
        incompatible_roles=incompatible,
        standing=standings(implied, incompatible),
        assignments=tuple(declared.assignments.values()),
        custom_guards=[guard for guard in custom_guards if guard],
        bearings=Bearings(declared),
        obligations=compiler.obligations,
        hints=hints_of(declared, expressions),
        withholding=withholding_of(declared, expressions),
    )


def _contexts(
    declared: Declarations, compiler: MoveCompiler, moves: Mapping[str, Move], start: Start
) -> dict[str, Context]:
    states = states_by_context(declared)
    if start.state:
        states[home(declared, start.context)][start.state] = None
    contexts = {
        context_id: Context(
            declared.contexts.get(context_id),
            states={state: [] for state in states[context_id]},
            crossings=list(compiler.crossings(context_id)),
            rules=within(context_id, (r for r in declared.rules.values() if not r.about)),
            commitments=within(context_id, declared.commitments.values()),
            plans=within(context_id, declared.work_plans.values()),
            roles=[role.role_id for role in within(context_id, declared.roles.values())],
            publications=within(context_id, declared.publications.values()),
        )
        for context_id in declared.contexts or [NO_CONTEXT]
    }
    for move in moves.values():
        context = contexts.get(move.context_id)
        if context:
            if move.from_states is None:
                context.anywhere.append(move)
            for state in dict.fromkeys(move.from_states or ()):
                context.states[state].append(move)
    return contexts
