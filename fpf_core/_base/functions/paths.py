"""POSIX paths, read as text. No disk is consulted, so a symbolic link is not followed."""

import posixpath
import re
from pathlib import PurePosixPath

# What one tool reads as a plain name, and another as a different place.
_AMBIGUOUS = {
    "is empty": re.compile(r"\A\Z"),
    "has a backslash or a control character": re.compile(r"[\\\x00-\x1f\x7f]"),
    "starts or ends with a space": re.compile(r"\A\s|\s\Z"),
    "starts with ~ or a variable": re.compile(r"\A[~$]"),
    "starts with a drive or a scheme": re.compile(r"\A[A-Za-z](:|[\w+.-]*:/)"),
}


def path(text: str, base: str = ".") -> str:
    """The one spelling of a path, with no `.`, `..` or spare slash. `base` is where it starts."""
    for problem, pattern in _AMBIGUOUS.items():
        if pattern.search(text) or pattern.search(base):
            raise ValueError(f"the path {problem}")
    normal = posixpath.normpath(posixpath.join(base, text))
    if normal.partition("/")[0] == "..":
        raise ValueError("the path climbs out of the folder where it starts")
    return normal.replace("//", "/")  # normpath keeps two leading slashes


def inside(text: str, folder: str) -> bool:
    """Whether a path is the folder, or anything below it."""
    inner, outer = PurePosixPath(path(text)), PurePosixPath(path(folder))
    if inner.is_absolute() != outer.is_absolute():
        raise ValueError(f"the path must be {'absolute' if outer.is_absolute() else 'relative'}")
    return inner.is_relative_to(outer)
