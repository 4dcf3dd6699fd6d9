"""Follows docs/tutorial.md in an empty folder: saves each file and runs each command."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def pattern_of(shown):
    """`...` stands for the rest of a line or, on a line of its own, for any lines."""
    return "".join(
        r"(?:.*\n)*" if line == "...\n" else re.escape(line).replace(r"\.\.\.", ".*")
        for line in shown.splitlines(keepends=True)
    )


def output_of(command, folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, f"$ {command}\n{done.stdout}"
    return done.stdout


def test_every_command_prints_what_the_page_shows(tmp_path):
    commands = []
    for language, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")):
        if language != "console":
            name = re.match(r"# (\S+)\n", text)
            assert name, f"this block names no file:\n{text}"
            (tmp_path / name[1]).write_text(text, encoding="utf-8")
            continue
        for command, shown in COMMAND.findall(text):
            printed = output_of(command, tmp_path)
            assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"
            commands.append(command)

    assert len(commands) == 10
    assert "within_total" in (tmp_path / "report.html").read_text(encoding="utf-8")
