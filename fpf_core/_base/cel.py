"""The only module that knows the CEL library. It is imported when a map first has a condition."""

import json
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from fpf_core._base.functions import date, days, inside, links, path, starts_with, words
from fpf_core._base.json import plain
from fpf_core._base.loops import RUN_LOOP, TOO_MANY, Piecewise, holds_a_long_list, lifted
from fpf_core._base.syntax import SPELLED, code_of, with_method_renamed

_INT, _DOUBLE, _DYN = cel.Type.INT, cel.Type.DOUBLE, cel.Type.DYN
_BOOL, _STRING = cel.Type.BOOL, cel.Type.STRING
_LIST, _STRINGS = cel.Type.List(_DYN), cel.Type.List(_STRING)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPILE_ERROR = re.compile(r"<input>:-?\d+:-?\d+: (.*?)(?: \(in container ''\))?$", re.MULTILINE)
_MIXED_NUMBERS = re.compile(
    r"'(_[<>=!]=?_|@in|_\?_:_)' applied to '\((bool, |dyn, )?"
    r"((list\()?int\)?, (list\()?double|(list\()?double\)?, (list\()?int)\)+'"
)
_SUBSTRING = "fpf_substring"
_LOOP_OVERLOADS = [[over, _INT, cel.Type.MAP] for over in (cel.Type.LIST, cel.Type.MAP)]
_FIELD = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", re.ASCII)
_Evaluate = Callable[[Mapping[str, Any]], Any]
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
_PLAINER = {"Applying SELECT to non-message type": "it reads a field of null, or of no object"}


def _sum(numbers: list[Any]) -> int | float:
    if any(type(number) not in (int, float) for number in numbers):
        raise TypeError("sum takes a list of numbers")
    total = sum(Decimal(str(number)) for number in numbers)  # so that cents add up exactly
    return float(total) if float in map(type, numbers) else int(total)


def _remainder(dividend: float, divisor: float) -> float:
    """With the dividend's sign, as for whole numbers. In decimal, so that 0.3 % 0.1 is 0."""
    if not (divisor and math.isfinite(dividend) and math.isfinite(divisor)):
        raise ValueError("modulus by zero" if divisor == 0 else "% takes finite numbers")
    exact = abs(Fraction(str(dividend))) % abs(Fraction(str(divisor)))
    return math.copysign(exact, dividend) + 0.0


def _spelled(number: float) -> str:
    """CEL would write 3 * 1.1 as 3.3000000000000003, and a million as 1e+06."""
    return format(Decimal(f"{number:.15g}"), "f")


def _json(text: Any) -> Any:
    """The value that some JSON text spells. An object or a list is given back as it is."""
    if isinstance(text, dict | list):
        return text
    if not isinstance(text, str):
        raise TypeError("json takes text")
    try:
        return plain(json.loads(text, object_pairs_hook=_without_repeats))
    except (json.JSONDecodeError, RecursionError):
        raise ValueError("the text is not JSON") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers differ on which of two values they keep, so the tool might read the other."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("the JSON has a key twice")
    return dict(pairs)


def _substring(text: str, start: int, end: int | None = None) -> str:
    if not 0 <= start <= (len(text) if end is None else end) <= len(text):
        raise ValueError("substring is out of range")
    return text[start:end]


def _function(
    name: str,
    run: Callable[..., Any] | None,
    gives: cel.Type,
    *takes: list[cel.Type],
    method: bool = False,
) -> cel.FunctionDecl:
    """Declare a function, with one overload for each list of parameters that it `takes`."""
    overloads = [
        cel.Overload(f"fpf_{name}_{number}", gives, parameters, is_member=method, impl=run)
        for number, parameters in enumerate(takes)
    ]
    return cel.FunctionDecl(name, overloads)


def _functions() -> list[cel.FunctionDecl]:
    return [
        # Prices mix whole and fractional numbers.
        *(
            _function(f"_{sign}_", apply, _DOUBLE, [_INT, _DOUBLE], [_DOUBLE, _INT])
            for sign, apply in _ARITHMETIC.items()
        ),
        _function("_%_", _remainder, _DOUBLE, [_INT, _DOUBLE], [_DOUBLE, _INT], [_DOUBLE, _DOUBLE]),
        _function(SPELLED, _spelled, _STRING, [_DOUBLE]),
        _function("json", _json, _DYN, [_DYN]),
        _function(
            _SUBSTRING, _substring, _STRING, [_STRING, _INT], [_STRING, _INT, _INT], method=True
        ),
        _function(RUN_LOOP, None, _DYN, *_LOOP_OVERLOADS, method=True),  # given at each evaluation
        _function("sum", _sum, _DYN, [_LIST]),
        _function("date", date, cel.Type.TIMESTAMP, [_DYN], [_DYN, _STRING]),
        _function("days", days, cel.Type.DURATION, [_DYN]),
        _function("path", path, _STRING, [_STRING], [_STRING, _STRING]),
        _function("inside", inside, _BOOL, [_STRING, _STRING]),
        _function("words", words, _STRINGS, [_STRING]),
        _function("startsWith", starts_with, _BOOL, [_LIST, _LIST], method=True),
        _function("links", links, _STRINGS, [_DYN]),
    ]


@lru_cache(maxsize=32)
def _environment(variables: frozenset[str]) -> cel.Env:
    return cel.NewEnv(
        variables=dict.fromkeys(variables, _DYN) | {"now": cel.Type.TIMESTAMP},
        extensions=[
            cel.CelExtension("fpf", _functions()),
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
    )


@lru_cache(maxsize=1024)  # a shared gate is compiled for each of its moves
def compile_cel(source: str, variables: frozenset[str]) -> _Evaluate:
    """Compile, or raise `ValueError`. The function returned raises if it cannot evaluate."""
    evaluate = partial(_evaluate, _program(source, variables))
    if _FIELD.fullmatch(source):
        return _or_read_directly(evaluate, *source.split("."))
    return _or_in_pieces(evaluate, source)


@lru_cache(maxsize=1024)
def _program(source: str, variables: frozenset[str]) -> cel.Expression:
    environment = _environment(variables)
    # The library's own `substring` cannot reach the end of a text, and cannot be replaced.
    source = with_method_renamed(source, "substring", _SUBSTRING)
    try:
        return environment.compile(source)
    except RuntimeError as error:
        problems = _COMPILE_ERROR.findall(str(error)) or [_STATUS.sub("", str(error))]
    real = [problem for problem in problems if not _MIXED_NUMBERS.search(problem)]
    if real:
        raise ValueError(_stray_character(source) or real[0].replace(_SUBSTRING, "substring"))
    # CEL compares 1 with 1.5 correctly; only its type checker objects.
    return environment.compile(source, disable_check=True)


def _stray_character(source: str) -> str | None:
    """Text pasted from a document has curly quotes, or spaces that only look ordinary."""
    stray = next((char for char in code_of(source) if not char.isascii()), None)
    if stray is None:
        return None
    return f"it has {stray!r} ({unicodedata.name(stray, 'no name').lower()}) outside plain quotes"


def _evaluate(program: cel.Expression, scope: Mapping[str, Any], *functions: cel.Function) -> Any:
    try:
        value = program.eval(None, scope, functions or None)  # keywords would cost a tenth more
    except RuntimeError as error:  # such as too many iterations
        raise ValueError(_STATUS.sub("", str(error))) from None
    result = value.plain_value()
    if type(result) is not bool and value.type() == cel.Type.ERROR:
        problem = _STATUS.sub("", value.value()).replace(_SUBSTRING, "substring")
        raise ValueError(_PLAINER.get(problem, problem))
    return result


def _or_in_pieces(evaluate: _Evaluate, source: str) -> _Evaluate:
    """Short loops are left to the library, which is quicker at them."""
    outline, loops = lifted(source)
    builds_a_list = any(loop.macro in ("filter", "map", "sortBy") for loop in loops)

    def run(scope: Mapping[str, Any]) -> Any:
        if not (builds_a_list and holds_a_long_list(scope)):
            try:
                return evaluate(scope)
            except ValueError as error:
                if str(error) != TOO_MANY:  # the library gives no other sign
                    raise
        return Piecewise(loops, _evaluate_piece).value_of(outline, scope)

    return run if loops else evaluate


def _evaluate_piece(source: str, scope: Mapping[str, Any], run_loop: Callable[..., Any]) -> Any:
    functions = [cel.Function(RUN_LOOP, takes, True, run_loop) for takes in _LOOP_OVERLOADS]
    return _evaluate(_program(source, frozenset(scope)), scope, *functions)


def _or_read_directly(evaluate: _Evaluate, variable: str, *fields: str) -> _Evaluate:
    """Most keys are a field like `args.order_id`, and a call into CEL costs many times more.

    Only a plain string or number is read here. CEL deals with all else, and words every error.
    """

    def read(scope: Mapping[str, Any]) -> Any:
        value = scope.get(variable)
        for name in fields:
            value = value.get(name) if type(value) is dict else None
        return value if type(value) in (str, int, float, bool) else evaluate(scope)

    return read
