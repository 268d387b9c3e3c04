"""The command line: options, files, output and exit status. None of this needs CUDA."""

import json

import pytest
from checking import HERE, check, run
from recordings import PAGEABLE, Program, sealed

RECORDING = HERE / "fixtures" / "version-1.recording"
SUPPRESSIONS = HERE / "fixtures" / "version-1.suppressions"
LINES = RECORDING.read_text().splitlines()[:-1]


def test_version_1_recording_from_a_gpu_gives_its_finding():
    done = run("--replay", RECORDING)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (HERE / "fixtures" / "version-1.log").read_text()


def test_json_has_the_finding_its_stacks_and_the_totals():
    report = check("--replay", RECORDING).report
    assert (report["version"], report["checked"], report["errors"], report["warnings"]) == (
        1,
        True,
        0,
        1,
    )
    assert report["seen"] == {
        "processes": 1,
        "launches": 3,
        "copies": 0,
        "allocations": 3,
        "waits": 1,
    }
    place = report["findings"][0]["places"][0]
    assert place["call"] == "cudaStreamWaitEvent"
    assert place["location"] == "{file}:{line}".format(**place["stack"][0])


def test_a_doubt_outlives_exec(tmp_path):
    program = Program()
    program.launch("first()")
    program.fail(1)
    program.event("start")
    program.launch("second()")
    program.fail(1)
    result = check("--replay", program.write(tmp_path / "calls"))
    assert result.rules == ["launch-failed", "launch-failed"]


def test_fail_on_error_lets_warnings_pass_but_shows_them():
    result = check("--fail-on", "error", "--replay", RECORDING)
    assert (result.status, result.rules) == (0, ["event-recorded-over"])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", " \t\n\n").rstrip(),
    ],
    ids=["plain", "crlf", "cr", "bom-and-spaces"],
)
def test_version_1_files_open_however_they_were_saved(save, tmp_path):
    for source in (RECORDING, SUPPRESSIONS):
        (tmp_path / source.name).write_bytes(save(source.read_text()).encode())
    result = check(
        "--suppressions", tmp_path / SUPPRESSIONS.name, "--replay", tmp_path / RECORDING.name
    )
    assert (result.status, result.report["suppressed"]) == (0, 1)
    assert "1 suppressed" in result.log


def overrun_in(frame, path):
    program = Program()
    memory, program.frames = program.allocate(16), [frame]
    program.copy(memory, PAGEABLE)
    return program.write(path)


@pytest.mark.parametrize(
    "frame",
    [
        {"module": "/usr/lib/libferry.so.0", "file": "src/backend/cuda/command.c", "line": 97},
        {"module": "/opt/app", "file": "/usr/local/include/ferry/ferry.hpp", "line": 97},
    ],
)
def test_a_call_through_ferry_is_shown_at_the_programs_line(frame, tmp_path):
    result = check("--replay", overrun_in(frame, tmp_path / "calls"))
    assert result.log.startswith("app.cu:")


@pytest.mark.parametrize(
    ("line", "hides"),
    [
        ("rule=copy-out-of-range", True),
        ("Rule = copy-*", True),
        ("rule=stream-race", False),
        ("library=libvendor.so", True),
        ("library=libvendor", True),
        ("library=libvend", False),
        ("library=/opt/v/*", True),
        ("function=vendor::upload", True),
        ("function=vendor::*", True),
        ('function="void vendor::upload<float>(float*, int)"', True),
        ("function=main", True),
        ("function=upload", False),
        ("rule=copy-out-of-range library=libother*", False),
    ],
)
def test_suppressions_go_by_rule_library_and_function(line, hides, tmp_path):
    frame = {
        "function": "void vendor::upload<float>(float*, int)",
        "module": "/opt/v/libvendor.so.3",
    }
    (tmp_path / "hide").write_text(line)
    result = check(
        "--suppressions",
        SUPPRESSIONS,
        "--suppressions",
        tmp_path / "hide",
        "--replay",
        overrun_in(frame, tmp_path / "calls"),
    )
    assert (result.status, result.report["suppressed"]) == ((0, 1) if hides else (1, 0))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\nrule=stream-rac", 'line 2: no rule is named "stream-rac"'),
        (b"stream-race", 'expected rule=, library= or function=, but found "stream-race"'),
        (b"file=a.cu", "expected rule="),
        (b"library=", "library= has no value"),
        (b'function="f(int', "is not closed"),
        (b"library=a library=b", "given twice"),
        (b"version=2", "reads version 1"),
        ("rule=host-race".encode("utf-16"), "not UTF-8"),
        (b"#" * (2 << 20), "longer than"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_suppressions_are_refused_before_anything_runs(content, cause, tmp_path):
    (tmp_path / "hide").write_bytes(content)
    done = run("--suppressions", tmp_path / "hide", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("hello\n", "not a recording"),
        (sealed([LINES[0].replace("1", "2"), *LINES[1:]]), "has version 2"),
        ("\n".join(LINES), "it has no end line"),
        ("\n".join(LINES)[:-9], "cut short"),
        (sealed(LINES).replace('"size":4096', '"size":4097'), "checksum does not match"),
        (sealed([*LINES, "[]"]), "not an event"),
        (sealed([*LINES, '{"event":"fill","width":"wide"}']), '"width" has a value'),
        (sealed([*LINES, '{"event":"fill","site":999}']), '"site" has a value'),
        (
            sealed([*LINES, json.dumps({"event": "launch", "arguments": [{}] * 129})]),
            '"arguments" has a value',
        ),
        (sealed([*LINES, '{"event":"fill"}']), "has not started"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_damaged_recording_is_refused_with_the_cause_and_no_findings(content, cause, tmp_path):
    (tmp_path / "calls").write_text(content)
    done = run("--replay", tmp_path / "calls")
    assert done.returncode == 2
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_events_and_fields_of_a_later_release_are_passed_over(tmp_path):
    later = ['{"event":"teleport"}', '{"event":"create","object":"wormhole"}']
    lines = [line.replace('{"event"', '{"colour":"red","event"') for line in LINES]
    (tmp_path / "calls").write_text(sealed(lines + later))
    assert check("--replay", tmp_path / "calls").rules == ["event-recorded-over"]


def test_recording_in_which_nothing_was_seen_is_not_clean(tmp_path):
    (tmp_path / "calls").write_text(sealed(LINES[:1]))
    result = check("--replay", tmp_path / "calls")
    assert (result.status, result.log) == (
        3,
        "ferry check: not checked: no process initialized CUDA\n",
    )


def test_names_stay_text(tmp_path):
    name = 'a"%s\n\x1b[2J\u009b\u00e9.cu'
    result = check("--replay", overrun_in({"file": name, "line": 7}, tmp_path / "calls"))
    assert result.findings[0]["places"][0]["location"] == name + ":7"
    assert result.log.startswith('a"%s\\x0a\\x1b[2J\\x9b\u00e9.cu:7: error: ')


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a program"),
        (["--colour", "true"], "there is no option --colour"),
        (["--json"], "--json needs a value"),
        (["--fail-on", "all", "true"], 'not "all"'),
        (["--replay", RECORDING, "true"], "neither a program"),
        (["--replay", "absent"], "cannot read absent: No such file"),
        (["--replay", HERE], "Is a directory"),
        (["--log-file", "absent/log", "--replay", RECORDING], "cannot write absent/log"),
        (
            ["--fail-on", "error", "--json", "/dev/full", "--replay", RECORDING],
            "cannot write /dev/full",
        ),
        (["--log-file", "out", "--json", "out", "true"], "named twice"),
        (["--log-file", "out", "--json", "./out", "true"], "named twice"),
        (["--log-file", "out", "--record", "./out", "true"], "named twice"),
    ],
)
def test_bad_usage_is_named(arguments, cause, tmp_path):
    done = run(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize("reads", [["--replay"], ["--"], ["--suppressions"]])
def test_an_input_is_never_overwritten(reads, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("rule=host-race")
    more = ["--suppressions", SUPPRESSIONS, "true"] if reads == ["--suppressions"] else []
    assert run("--log-file", "./precious", *reads, precious, *more, cwd=tmp_path).returncode == 2
    assert precious.read_text() == "rule=host-race"


def test_help_lists_every_option_of_the_manual():
    manual = (HERE.parents[1] / "docs" / "checker.md").read_text()
    options = [word for word in run("--help").stdout.split() if word.startswith("--") and word[2:]]
    assert options
    assert [option for option in options if option not in manual and option != "--help"] == []
