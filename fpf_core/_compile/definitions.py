"""Writes what `define` has named into the expressions that read it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from fpf_core._base.conditions import Condition, Scope
from fpf_core._base.fields import Predicate
from fpf_core._base.syntax import binders_in, names_in, with_names_replaced

MAX_EXPANDED_CHARS = 50_000  # definitions that each read another twice would grow without end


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
