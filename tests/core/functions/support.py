from fpf_core._base.cel import compile_cel
from fpf_core._base.json import plain


def value_of(expression, **variables):
    return compile_cel(expression, frozenset(variables))(plain(variables))
