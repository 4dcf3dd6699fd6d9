import random
import shutil
import subprocess
from contextlib import suppress

import pytest

from fpf_core._base.functions import words
from tests.core.functions.support import value_of


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("  git   diff HEAD~1\n", ["git", "diff", "HEAD~1"]),
        ("""git commit -m "a; b" -m '$x'""", ["git", "commit", "-m", "a; b", "-m", "$x"]),
        (r"cat my\ file g'i't prüfung", ["cat", "my file", "git", "prüfung"]),
        ("pytest --maxfail=1 ''", ["pytest", "--maxfail=1", ""]),
    ],
)
def test_the_words_of_a_plain_command(command, expected):
    assert value_of("words(c)", c=command) == expected


@pytest.mark.parametrize(
    "command",
    [
        *("ls; rm x", "ls && rm x", "ls | sh", "ls &", "ls > x", "ls\nrm x", "ls\rrm x", "ls # x"),
        *("ls $(rm x)", "ls `rm x`", 'ls "$(rm x)"', "ls $'a'", "ls <(rm x)", "(ls)", "! ls"),
        *("ls *", "ls ~", "ls a=~", "ls {a,b}", "ls 'a", "ls \\", "ls\0", "PATH=. ls", "", " "),
        pytest.param("a" * 100_001, id="too long"),
    ],
)
def test_anything_else_cannot_be_evaluated(command):
    with pytest.raises(ValueError, match="command"):
        value_of("words(c)", c=command)


def test_a_prefix_is_made_of_whole_words():
    commands = ["git status -s", "git statuses", "git"]
    expression = "cs.map(c, words(c).startsWith(['git', 'status']))"
    assert value_of(expression, cs=commands) == [True, False, False]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_shell_finds_the_same_words(tmp_path):
    choose, accepted = random.Random(0).choices, {}
    for _ in range(5_000):
        command = "show x " + "".join(choose("aa  ''\"\"\\\\$#~=:*;\t\r^%", k=7))
        with suppress(ValueError):
            accepted[command] = words(command)[1:]
    script = "\n".join(["show() { printf '<%s>' \"$@\"; echo; }", *accepted])
    shown = subprocess.check_output(["sh"], input=script.encode(), cwd=tmp_path).decode()
    assert len(accepted) > 300
    assert shown.split("\n")[:-1] == [f"<{'><'.join(found)}>" for found in accepted.values()]
