"""Finds constants whose values do not suit the expressions that read them.

YAML makes text of `"500"`, `1,000`, `no` and every date, and a map with such a constant loads. Its
rule then refuses every call, or compares letters where numbers were meant.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from fpf_core._analysis.findings import Finding
from fpf_core._base.conditions import ALWAYS_VISIBLE, Unevaluable, compile_condition
from fpf_core._base.errors import KeyPath
from fpf_core._base.json import plain, quoted, scalars_in
from fpf_core._base.syntax import binders_in, closing, code_of, names_in
from fpf_core._declare.content import texts_in
from fpf_core._declare.declarations import SECTIONS, Declarations

# Under these keys, a whole expression must be true or false.
_TESTS = ("condition", "when", "valid_if", "failed_if", "absent_if", "requires_human_authorization")
_NUMBER = re.compile(r"\s*(?:[$€£¥]|[A-Z]{3})?\s*[-+]?\d[\d,_' ]*(?:\.[\d,]+)?\s*[^\d\s:]{0,7}\s*")
_DAY_OR_MONTH_FIRST = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(?:\d{4}|\d\d)\b.*")
_CALL = re.compile(r"(?<![\w.])[A-Za-z_]\w*\s*\(")
_VARIABLE = re.compile(r"(?<![\w.])(?<!\.\?)[A-Za-z_]\w*\b(?!\s*\()")
_STEPS = r"(?:\s*\.\s*\w+\b(?!\s*\()|\s*\[[^][]*\])*"
_WRITTEN_DATE = re.compile(r"(?<![\w.])date\([\s,]*\)")  # once its literals are blanked
_OVERLOAD = re.compile(r"overload for '(.+?)' applied to '(.+)'")


def incomparable_constants(declared: Declarations) -> Iterator[Finding]:
    constants = plain(declared._settings.constants or {})
    parts = {name: getattr(declared, name) for name in SECTIONS if name != "waivers"}
    parts |= {"define": declared._settings.define, "failed_if": declared._settings.failed_if}
    reported = set()
    for path, text in texts_in(parts):
        yield from _unreadable_dates(path, text)
        for name in _constants_in(text, constants):
            fault = None if name in reported else _Use(name, constants, text).fault(path)
            if fault:
                reported.add(name)
                problem, fix = fault
                message = f"the constant {name} {problem}, in {'.'.join(map(str, path[:2]))}"
                yield Finding("incomparable-constant", ("constants", name), (name,), message, fix)


def _unreadable_dates(path: KeyPath, source: str) -> Iterator[Finding]:
    """A date that is written into an expression is a constant too."""
    is_code = "date(" in source and {"cites", "description", "label"}.isdisjoint(path[2:])
    for match in _WRITTEN_DATE.finditer(code_of(source)) if is_code else ():
        call = source[slice(*match.span())]
        try:
            compile_condition(call, (), frozenset()).evaluate(lambda _: None)
        except ValueError:
            continue
        except Unevaluable as error:
            subject, message = str(path[:2][-1]), f"{call} always fails: {error}"
            fix = "write it as 2024-12-31"
            yield Finding("incomparable-constant", path, (subject,), message, fix)


def with_values(source: str, constants: Mapping[str, Any]) -> str:
    """The expression with each constant written out, so that its type and value can be seen."""
    names = _constants_in(source, constants)
    for name in reversed(list(_VARIABLE.finditer(code_of(source)))) if names else ():
        if name[0] in names:
            value = json.dumps(plain(constants[name[0]]), ensure_ascii=False)
            source = f"{source[: name.start()]}{value} {source[name.end() :]}"
    return source


def _constants_in(source: str, constants: Mapping[str, Any]) -> list[str]:
    """A null stands for a value that the host gives, and a loop's variable hides a constant."""
    names = [name for name in names_in(source) if constants.get(name) is not None]
    hidden = {binder.variable for binder in binders_in(source)} if names else ()
    return [name for name in names if name not in hidden]


class _Use:
    """One constant in one expression. A fault is the problem and its fix."""

    def __init__(self, name: str, constants: Mapping[str, Any], source: str) -> None:
        self._name, self._value, self._constants = name, constants[name], constants
        self._source, self._code = source, code_of(source)
        self._names = frozenset([*names_in(source), *ALWAYS_VISIBLE])

    def fault(self, path: KeyPath) -> tuple[str, str] | None:
        name = re.escape(self._name)
        # As in `limit == "none" || args.n < limit`, where the author allows for two types.
        asks_its_type = rf"""\btype\(\s*{name}\b|\b{name}\s*[=!]=\s*(?:["']|null\b).*\b{name}\b"""
        if self._error_in(self._source) or re.search(asks_its_type, self._source, re.DOTALL):
            return None  # the first is no expression, but a name or a sentence
        return self._whole(path) or self._ordered() or self._converted() or self._mistyped()

    def _whole(self, path: KeyPath) -> tuple[str, str] | None:
        with suppress(ValueError, Unevaluable):
            value = self._evaluated(self._source)
            if path[0] == "budgets" and path[-1] == "max" and type(value) not in (int, float):
                return f"gives {quoted(value)} where a number is needed", "write a plain number"
            if path[-1] in _TESTS and not isinstance(value, bool):
                return f"gives {quoted(value)} where a yes or no is needed", "write true or false"
        return None

    def _ordered(self) -> tuple[str, str] | None:
        """Text has an order too, in which "1000" comes before "500"."""
        own = rf"(?<![\w.]){re.escape(self._name)}\b"
        uses = rf"[<>]=?[\s(]*{own}({_STEPS})(?!\s*[.\w[])|(?<!\w\(){own}({_STEPS})\s*[<>]"
        for match in re.finditer(uses, self._code):
            steps = self._source[slice(*match.span(1 if match[1] is not None else 2))]
            try:
                values = [self._evaluated(self._name + steps)]
            except (ValueError, Unevaluable):  # as in `limits[args.tier]`
                values = list(scalars_in(self._value))
            for text in (value for value in values if isinstance(value, str)):
                if _DAY_OR_MONTH_FIRST.fullmatch(text):
                    fix = "write it as 2024-12-31, and compare with `date()` on both sides"
                    return f"holds {quoted(text)}, which is compared as text, not as a date", fix
                if _NUMBER.fullmatch(text):
                    fix = "write a plain number, with no quotes, unit or thousands separator"
                    return f"holds {quoted(text)}, which is text and compares with no number", fix
        return None

    def _converted(self) -> tuple[str, str] | None:
        """A call such as `date(cutoff)` reads no data, so it fails every time or never."""
        for match in reversed(list(_CALL.finditer(self._code))):
            call = self._source[match.start() : closing(self._code, match.end(), ")")]
            if self._name in names_in(call):
                try:
                    self._evaluated(call)
                except ValueError:
                    continue
                except Unevaluable as error:
                    fix = f"give {self._name} a value that {match[0]}) takes"
                    return f"makes {call} fail: {error}", fix
        return None

    def _mistyped(self) -> tuple[str, str] | None:
        """CEL's own type checker sees the rest, once the value is written in."""
        error = self._error_in(with_values(self._source, {self._name: self._value}))
        clash = _OVERLOAD.search(error)
        if not clash or clash[1] == "_?_:_" or "null" in clash[2]:  # these work when evaluated
            return None
        operator = clash[1].strip("_@")
        fix = "give it the other side's type, or convert it, as `date()` and `days()` do"
        return f"is {quoted(self._value)}, and {operator} cannot take {clash[2]}", fix

    def _error_in(self, source: str) -> str:
        try:
            compile_condition(source, self._names, self._names)
        except ValueError as error:
            return str(error)
        return ""

    def _evaluated(self, source: str) -> Any:
        """Raises `ValueError` if it reads more than constants."""
        condition = compile_condition(source, self._constants, self._names)
        return condition.evaluate(self._constants.__getitem__)
