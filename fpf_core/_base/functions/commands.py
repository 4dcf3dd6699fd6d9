"""Shell commands, for those whose words can be known without running a shell."""

import re
import shlex
from typing import Any

MAX_COMMAND = 100_000

# All that a POSIX shell takes literally. Whatever is not listed here is refused.
_LITERAL = re.compile(
    r"""(?:
        [\w@%+=:,./^\ \t-]
      | (?<=[\w^])[~\#]                       # as in HEAD~1; they act only at a word's start
      | \\[^\w\n]
      | '[^']*'
      | "(?:[^"\\$`]|\\[^$`\n])*+"
    )*+""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"\w+\+?=")


def words(command: str) -> list[str]:
    """The program and its arguments, for one command in which the shell would expand nothing."""
    if len(command) > MAX_COMMAND:
        raise ValueError(f"the command is longer than {MAX_COMMAND:,} characters")
    command = command.strip("\n")
    rest = _LITERAL.sub("", command, count=1)
    if rest.startswith(("'", '"')):
        raise ValueError("the command has an unclosed quote, or $ or ` in double quotes")
    if rest:
        raise ValueError(f"give one plain command: the shell would act on {rest[0]!r}")
    found = shlex.split(command)
    if not found:
        raise ValueError("the command is empty")
    if _ASSIGNMENT.match(found[0]):
        raise ValueError("give one plain command: this one sets a variable")
    return found


def starts_with(items: list[Any], prefix: list[Any]) -> bool:
    return items[: len(prefix)] == prefix
