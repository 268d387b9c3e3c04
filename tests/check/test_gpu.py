"""Real programs on a real GPU. Most of their time is start-up, so several run at once."""

import importlib.util
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from checking import (
    FERRY,
    HERE,
    ON_A_GPU,
    PROGRAMS,
    SKIPPED,
    assert_clean,
    assert_explained,
    check,
    marked_cases,
    recorded,
)

CASES = PROGRAMS / "check_cases"
FRAMEWORKS = [sys.executable, HERE / "programs" / "frameworks.py"]
ALL = [case for case in marked_cases(*sorted(HERE.glob("programs/*.cu"))) if case[0] != "long_run"]
MISTAKES = [case for case in ALL if case[1] != "none"]
WORKLOADS = [
    ("torch_side_streams", "backend:native"),
    ("torch_side_streams", "backend:cudaMallocAsync"),
    ("torch_side_streams", "expandable_segments:True"),
    ("torch_graphs", "backend:native"),
    ("torch_graphs", "backend:cudaMallocAsync"),
    ("cupy_with_cublas_and_cufft", "default"),
    ("jax_training", "default"),
]

pytestmark = ON_A_GPU


def all_at_once(run, jobs):
    with ThreadPoolExecutor(8) as pool:
        return {job: pool.submit(run, *job) for job in jobs}


@pytest.fixture(scope="module")
def programs():
    def run(*words):
        return check(*recorded(*words), "--", CASES, *words)

    return all_at_once(run, [(c[0],) for c in MISTAKES] + [(c[0], "fixed") for c in ALL])


def result_of(job):
    if job.result().status == SKIPPED:
        pytest.skip("this GPU can reach pageable memory")
    return job.result()


@pytest.mark.parametrize("case", MISTAKES, ids=lambda case: case[0])
def test_program_with_a_mistake_is_explained(case, programs):
    assert_explained(result_of(programs[case[0],]), *case[1:])


@pytest.mark.parametrize("name", [case[0] for case in ALL])
def test_program_with_a_near_miss_is_clean(name, programs):
    assert_clean(result_of(programs[name, "fixed"]))


@pytest.fixture(scope="module")
def workloads():
    def run(name, allocator):
        settings = {"PYTORCH_CUDA_ALLOC_CONF": allocator, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return check(*recorded(name, allocator), "--", *FRAMEWORKS, name, env=os.environ | settings)

    return all_at_once(run, WORKLOADS)


def require(module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")


@pytest.mark.parametrize("workload", WORKLOADS, ids="-".join)
def test_framework_is_clean(workload, workloads):
    require(workload[0].partition("_")[0])
    result = workloads[workload].result()
    assert_clean(result)
    assert result.report["seen"]["launches"] > 20


def test_cost_in_memory_stays_flat_over_ten_million_calls():
    result = check("--", CASES, "long_run")
    assert_clean(result)
    early, late = map(int, result.stdout.split())
    print(f"resident KiB after one million calls: {early}, after ten million: {late}")
    assert late - early < 2048


def test_cost_in_time_of_launch_bound_training():
    """Prints the times, and judges only that the checker finds nothing in a correct program.

    The two processes take turns, so that a busy spell of the machine slows both.
    """
    require("torch")
    command = [*FRAMEWORKS, "torch_step_times"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, **pipes) as plain,
        subprocess.Popen([*FERRY, "--", *command], **pipes) as checked,
    ):
        times = {plain: [], checked: []}
        for _ in range(23):
            for process, seconds in times.items():
                print(file=process.stdin, flush=True)
                seconds.append(float(process.stdout.readline()))
    before, after = (statistics.median(seconds[2:]) for seconds in times.values())
    print(f"ms a step: {before * 1e3:.2f}, checked: {after * 1e3:.2f}, {after / before:.2f}x")
    assert checked.returncode == 0
