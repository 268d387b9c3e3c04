"""FERRY_TRACE and NVTX, on the work in traced.c."""

import fcntl
import itertools
import json
import os
import resource
import signal
import struct
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

SOURCE = (Path(__file__).parent / "traced.c").read_text().splitlines()


NEEDS_A_GATE = pytest.mark.skipif(
    "FERRY_TEST_MEMCHECK" in os.environ, reason="compute-sanitizer runs one kernel at a time"
)


def run(work, status=0, before=None, **environment):
    result = subprocess.run(
        [os.environ["TRACED"], work],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=before,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


class Timeline:
    def __init__(self, path):
        self.events = json.loads(path.read_text(encoding="utf-8"), parse_float=Decimal)
        self.rows = {e["tid"]: e["args"]["name"] for e in self.events if e["name"] == "thread_name"}
        self.slices = sorted((e for e in self.events if e["ph"] == "X"), key=lambda e: e["ts"])

    def on(self, row):
        return [s for s in self.slices if self.rows[s["tid"]].startswith(row)]

    def slice_at(self, event):
        """The innermost one, which is what Perfetto binds an arrow's end to."""
        own_row = (s for s in self.slices if s["tid"] == event["tid"])
        return [s for s in own_row if s["ts"] <= event["ts"] < end(s)][-1]

    def arrows(self):
        starts = {e["id"]: e for e in self.events if e["ph"] == "s"}
        ends = (e for e in self.events if e["ph"] == "f")
        return [(self.slice_at(starts[e["id"]]), self.slice_at(e)) for e in ends]


def end(piece):
    return piece["ts"] + piece["dur"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def traced(work, path, **options):
    run(work, FERRY_TRACE=path, **options)
    return Timeline(path)


@NEEDS_A_GATE
def test_queues_show_device_times_labels_sites_and_waits(path):
    timeline = traced("one_queue_waits_for_another", path)
    gate, linger, count = timeline.on("queue producer on ")
    fill, copy = timeline.on("queue consumer on ")
    names = [piece["name"] for piece in (gate, linger, count, fill, copy)]
    launches = [f'launch of "{kernel}"' for kernel in ("hold", "linger", "count_from")]
    assert names == [*launches, "fill", "copy"]

    calls = {call["args"]["site"]: call for call in timeline.on("thread ")}
    for work in linger, count, copy:
        file, line = work["args"]["site"].split(":")
        call = calls[work["args"]["site"]]
        assert file.endswith("traced.c") and call["name"] + "(" in SOURCE[int(line) - 1]
        assert work["ts"] > call["ts"]
    assert linger["dur"] >= 19_000
    assert copy["ts"] >= end(count) > end(linger)
    assert copy["ts"] > end(calls[copy["args"]["site"]]) + 15_000
    assert "shared" in count["args"]["labels"] and "private" in copy["args"]["labels"]

    between_queues = [pair for pair in timeline.arrows() if pair[1] not in timeline.on("thread ")]
    assert between_queues == [(count, copy)]
    assert all(end(source) <= target["ts"] for source, target in timeline.arrows())


def test_each_thread_has_a_row_and_a_queues_work_never_overlaps(path):
    timeline = traced("four_threads_fill", path)
    fills = Counter(s["tid"] for s in timeline.on("thread ") if s["name"] == "ferry_fill")
    assert list(fills.values()) == [200] * 4
    work = timeline.on("queue ")
    assert len(work) == 800
    assert all(end(first) <= second["ts"] for first, second in itertools.pairwise(work))


def test_any_text_stays_text(path):
    timeline = traced("labels_and_sites_are_odd", path)
    (fill,) = timeline.on('queue "}],\\ é ' + "\ufffd" * 4)
    assert '%s","ph":"' in fill["args"]["labels"]
    assert fill["args"]["site"].startswith("\n" * 100)
    assert any("101" in call["args"].get("error", "") for call in timeline.on("thread "))


def test_the_file_is_whole_after_a_crash(path):
    timeline = traced("the_process_is_killed", path, status=-signal.SIGKILL)
    assert [work["name"] for work in timeline.on("queue ")] == ["fill"]


def test_work_that_finished_unobserved_is_written_at_exit(path):
    (fill,) = traced("the_process_exits*", path).on("queue ")
    assert "last" in fill["args"]["labels"]


def test_a_long_run_is_written_in_full_in_bounded_memory(path):
    assert len(traced("a_long_run*", path).on("queue ")) == 12_000


def test_the_file_is_shared_while_in_use_and_replaced_afterwards(path):
    def processes():
        return len({piece["pid"] for piece in traced("four_threads_fill", path).slices})

    path.write_text("something else" * 100_000)
    assert processes() == 1
    with path.open("rb") as writer:
        first_byte = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 1, 0)
        fcntl.fcntl(writer, fcntl.F_OFD_SETLK, first_byte)  # as a running writer holds it
        assert processes() == 2
    assert processes() == 1


def test_a_file_that_cannot_be_opened_is_reported_and_the_work_goes_on(tmp_path):
    result = run("four_threads_fill", FERRY_TRACE=tmp_path / "missing" / "trace.json")
    assert result.stderr.count("FERRY_TRACE names: No such file or directory") == 1


def test_a_file_that_cannot_grow_stays_whole(path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = run("four_threads_fill", before=limit_files, FERRY_TRACE=path)
    assert result.stderr.count("cannot write the file") == 1
    assert len(Timeline(path).slices) > 100


@pytest.mark.skipif("NVTX_LISTENER" not in os.environ, reason="the build has no CUDA toolkit")
@NEEDS_A_GATE
def test_each_call_is_an_nvtx_range():
    output = run("one_queue*", NVTX_INJECTION64_PATH=os.environ["NVTX_LISTENER"]).stdout
    line = next(n for n, text in enumerate(SOURCE, 1) if "ferry_copy(" in text)
    assert output.count("nvtx domain ferry") == 1
    assert f"nvtx push ferry ferry_copy tests/adoption/traced.c:{line}\n" in output
    assert output.count("nvtx push") == output.count("nvtx pop")
