"""Runs `ferry check`. CTest says through the environment where the programs are."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = Path(os.environ.get("FERRY_BIN", HERE.parents[1] / "build" / "bin"))
FERRY = [str(PROGRAMS / "ferry"), "check"]
SKIPPED = 77


def has_gpu():
    """Asking the driver would take most of a second."""
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


ON_A_GPU = [
    pytest.mark.skipif(not has_gpu(), reason="there is no NVIDIA GPU"),
    pytest.mark.skipif(
        bool(os.environ.get("FERRY_SANITIZE")),
        reason="plain programs cannot load a sanitized checker",
    ),
]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    log: str
    report: dict

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.findings]

    def lines(self):
        """The line numbers that the first finding names, in order."""
        return [
            int(place["location"].rpartition(":")[2])
            for place in self.findings[0]["places"]
            if place["location"].rpartition(":")[2].isdigit()
        ]


def run(*arguments, timeout=120, **options):
    return subprocess.run(
        [*FERRY, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )


def check(*arguments, **options):
    with tempfile.TemporaryDirectory() as folder:
        log, report = Path(folder, "log"), Path(folder, "json")
        done = run("--log-file", log, "--json", report, *arguments, **options)
        return Result(
            done.returncode,
            done.stdout,
            done.stderr,
            log.read_text(),
            json.loads(report.read_text() or "{}"),
        )


def recorded(*names):
    """Set FERRY_RECORDINGS to a folder, to study a run with --replay where there is no GPU."""
    folder = os.environ.get("FERRY_RECORDINGS")
    return ["--record", Path(folder, ".".join(names).replace(":", "-"))] if folder else []


def marked_cases(*sources):
    """Yields each CASE(name, "rule") as (name, rule, line marked CAUSE, line marked RELATED)."""
    for source in sources:
        case = None
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if line.startswith("CASE("):
                name, rule = line[5:-1].replace('"', "").split(", ")
                case = {"name": name, "rule": rule, "CAUSE": None, "RELATED": None}
            elif case and line == "}":
                yield tuple(case.values())
                case = None
            elif case:
                case.update({mark: number for mark in ("CAUSE", "RELATED") if mark in line})


def assert_explained(result, rule, cause, related):
    assert result.rules == [rule], result.log
    assert result.lines()[0] == cause, result.log
    assert related is None or related in result.lines(), result.log


def assert_clean(result):
    assert (result.rules, result.status) == ([], 0), result.log + result.stderr
    assert result.report["checked"], result.log
