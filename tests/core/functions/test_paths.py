import pytest

from tests.core.functions.support import value_of


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("/a//b/../c/", "/a/c"),
        ("//etc/./passwd", "/etc/passwd"),
        ("/../../etc", "/etc"),
        ("./src/a..b.py", "src/a..b.py"),
        ("..hidden/my file", "..hidden/my file"),
        ("src/..", "."),
    ],
)
def test_a_path_has_one_spelling(written, normal):
    assert value_of("path(p)", p=written) == normal


def test_a_relative_path_starts_at_the_base():
    paths = ["a", "../a", "/a"]
    assert value_of("ps.map(p, path(p, '/w/x'))", ps=paths) == ["/w/x/a", "/w/a", "/a"]


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        ("/work/src/a.py", "/work/src/", True),
        ("/work/src", "/work/src", True),
        ("/work/src-old/a.py", "/work/src", False),
        ("/work/src/../.env", "/work/src", False),
        ("/a", "/", True),
        ("src/a.py", ".", True),
        ("src/../a.py", "src", False),
    ],
)
def test_inside_compares_whole_names(path, folder, expected):
    assert value_of("inside(p, f)", p=path, f=folder) is expected


@pytest.mark.parametrize(
    "path",
    [
        *("", "../a", "a/../../b", "~/a", "$HOME/a", "a\\..\\b", "a\0"),
        *("a\nb", " /a", "C:/a", "file:///a", "/a", None, 7),
    ],
)
def test_a_doubtful_path_is_neither_inside_nor_outside(path):
    with pytest.raises(ValueError, match=r"the path|No matching overloads"):
        value_of("!inside(p, 'secrets')", p=path)
