"""Help, and mistakes on the command line."""

import re

import pytest
from programs import refusal, run


@pytest.mark.parametrize(
    "command",
    [
        "ferry",
        "ferry info",
        "ferry bench",
        "ferry-scene",
        "ferry-sobel",
        "ferry-reduce",
        "ferry-mapped",
    ],
)
def test_help_and_unknown_options(command):
    assert run(*command.split(), "--help").stdout.startswith(f"Usage: {command}")
    assert f"Usage: {command}" in refusal(*command.split(), "--nonsense", status=2)


def test_version():
    assert re.fullmatch(r"ferry \d+\.\d+\.\d+\n", run("ferry", "--version").stdout)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("ferry", 2, "Usage"),
        ("ferry sail", 2, 'no command "sail"'),
        ("ferry bench sail", 2, 'starts with "sail"'),
        ("ferry bench up/1MiB", 2, 'starts with "up/1MiB"'),
        ("ferry-sobel in.png", 2, "needs a picture to read and one to write"),
        ("ferry-reduce in", 2, "needs a --type"),
        ("ferry-reduce --type i32", 2, "needs one file"),
        ("ferry-reduce --type i24 in", 2, 'no type "i24"'),
        ("ferry-reduce --type i32 --queues 0 in", 2, "from 1 to 256"),
        ("ferry-reduce --type i32 --queues -1 in", 2, "from 1 to 256"),
        ("ferry-reduce --type i32 --queues 257 in", 2, "from 1 to 256"),
        ("ferry-reduce --type i32 --queues 2x in", 2, 'not "2x"'),
        ("ferry-reduce --type i32 missing", 1, "missing: No such file"),
        ("ferry-reduce --type i32 .", 1, "Is a directory"),
        ("ferry-reduce --type i32 --devices tpu in", 1, "tpu"),
        ("ferry-mapped --device tpu", 1, "tpu"),
        ("ferry-mapped --largest 0", 2, "from 1 to"),
    ],
)
def test_mistakes(command, status, cause, tmp_path):
    (tmp_path / "in").touch()
    assert cause in refusal(*command.split(), status=status, cwd=tmp_path)


@pytest.mark.parametrize(("name", "cause"), [("b.JPG", "with .png"), ("b.nrrd", "is not a PNG")])
def test_a_file_of_another_kind_is_not_written_over(tmp_path, name, cause):
    (tmp_path / name).write_text("precious")
    assert cause in refusal("ferry-scene", tmp_path / name)
    assert (tmp_path / name).read_text() == "precious"


def test_output_that_is_lost_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("ferry", "--version", stdout=full)
