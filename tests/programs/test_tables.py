"""What ferry info, ferry-mapped and ferry bench print. No test depends on how fast anything is."""

import json
import os
import re

import pytest
from programs import FIRST, ON_GPU, host_side, run

WITHOUT_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "FERRY_DEVICES": "cpu"}


def bench(*names, **options):
    report = json.loads(run("ferry", "bench", "--json", *names, **options).stdout)
    assert report["format"] == 1
    assert report["machine"]["cores"] >= 1
    return {case["name"]: case for case in report["cases"]}


def assert_consistent(case):
    ferry = {c["name"]: c["seconds"] for c in case["contenders"] if c["role"] == "ferry"}
    assert ferry
    assert len(ferry) < len(case["contenders"])
    assert case["rounds"] >= 3
    for contender in case["contenders"]:
        low, high = contender["quartiles"]
        assert 0 < low <= contender["seconds"] <= high
        assert contender["cpu_seconds"] > 0
        if contender["role"] != "ferry":
            ratios = {name: contender["seconds"] / seconds for name, seconds in ferry.items()}
            assert contender["ratios"] == pytest.approx(ratios, rel=1e-4)
        if "target" in contender:
            assert contender["met"] == (min(contender["ratios"].values()) >= contender["target"])


def test_info_lists_the_devices():
    text = run("ferry", "info").stdout
    assert f"\n{FIRST}: " in text
    assert f"auto is {FIRST}" in text
    assert not ON_GPU or re.search(r"driver +CUDA \d+\.\d+\n +compute mode +\w+", text)


@pytest.mark.skipif("FERRY_TEST_MEMCHECK" in os.environ, reason="compute-sanitizer shows the GPU")
def test_info_says_why_there_is_no_gpu():
    assert re.search(r"no GPU: .{10}", run("ferry", "info", env=WITHOUT_GPU).stdout)


def test_mapped_has_a_verdict_for_each_size_and_count_of_reads():
    text = run("ferry-mapped", "--largest", 3).stdout
    rows = re.findall(r"(\d+ .iB) +(\d+) +([\d.]+) +([\d.]+) +(neither|mapping|copying)", text)
    sizes = ["4 KiB", "64 KiB", "1 MiB", "3 MiB"]
    assert [row[:2] for row in rows] == [(s, str(2**n)) for s in sizes for n in range(5)]
    for *_, copied, mapped, faster in rows:
        assert faster != "mapping" or float(mapped) <= float(copied)
        assert faster != "copying" or float(copied) <= float(mapped)


def test_bench_runs_the_cases_that_are_named():
    names = ["upload/1MiB", "launch/cuda"] if ON_GPU else ["worker/post", "slices/all"]
    cases = bench(*(name[:-1] for name in names))
    assert list(cases) == names
    for case in cases.values():
        assert_consistent(case)


@host_side
def test_bench_on_the_cpu_device():
    if os.environ.get("FERRY_SANITIZE") == "thread":
        pytest.skip("the thread sanitizer cannot see how OpenMP synchronizes")
    assert_consistent(bench("cpu-sobel", env=WITHOUT_GPU)["cpu-sobel/1080p"])


@host_side
def test_bench_says_what_it_skips_without_a_gpu():
    cases = bench("upload/1MiB", "sum", "footprint", env=WITHOUT_GPU)
    assert list(cases) == ["upload", "footprint/pinned", "footprint/idle", "sum"]
    assert cases.pop("footprint/idle")["value"] >= 0
    assert all("needs a GPU" in case["skipped"] for case in cases.values())


@host_side
def test_bench_prints_a_table_and_reports_a_name_that_matches_nothing():
    result = run("ferry", "bench", "worker", "worker/sail", "wrap", status=1, env=WITHOUT_GPU)
    assert re.search(r"condition variable .* [\d.]+x  target 2x (met|MISSED)\n", result.stdout)
    assert "2 measured, 1 skipped, 0 failed" in result.stdout
    assert result.stderr == 'ferry: no case\'s name starts with "worker/sail"\n'
