"""Runs one of ferry's own GPU tests under the checker, with the command that CTest has for it."""

import json
import os
import subprocess
from fnmatch import fnmatch

import pytest
from checking import ON_A_GPU, SKIPPED, check, recorded

pytestmark = ON_A_GPU

# Kernels that fault on purpose: the launch that must be blamed, and a function that leads to it.
FAULTS = {
    "api_fault_portable.gpu": [("kernel poke_on_gpu", "queue_fault")],
    "api_fault_cuda.gpu": [("kernel poke_natively", "queue_fault")],
    "api_fault_batch.gpu": [("cuGraphLaunch", "queue_fault")],
    "failure_faults.gpu": [
        ("kernel stray_on_gpu", "launch_stray"),
        ("cuGraphLaunch", "a_fault_in_a_batch_*"),
        ("kernel stray_on_gpu", "a_fault_of_the_host_*"),
    ],
}


def registered(name, folder, scratch):
    """CTest writes a log even when it only lists tests, so it is not asked in the build itself."""
    (scratch / "CTestTestfile.cmake").write_text(f'subdirs("{folder}")')
    listing = subprocess.check_output([os.environ["CTEST"], "--show-only=json-v1"], cwd=scratch)
    test = next(test for test in json.loads(listing)["tests"] if test["name"] == name)
    return test["command"], {each["name"]: each["value"] for each in test["properties"]}


def blames(finding, launch, function):
    place = finding["places"][0]
    return place["text"].startswith(f"{launch} faulted") and any(
        fnmatch(frame.get("function", ""), function) for frame in place["stack"]
    )


def test_own_test_passes_and_has_only_the_findings_that_it_asks_for(tmp_path):
    name = os.environ["FERRY_OWN_TEST"]
    command, properties = registered(name, os.environ["FERRY_OWN_FOLDER"], tmp_path)
    settings = dict(setting.split("=", 1) for setting in properties["ENVIRONMENT"])
    where = {"env": os.environ | settings, "cwd": properties["WORKING_DIRECTORY"]}
    result = check(*recorded(name), "--", *command, timeout=None, **where)
    if result.status == SKIPPED:
        pytest.skip(f"{name} skipped itself:\n{result.stdout}")
    assert result.report["program_status"] == 0, result.stdout + result.stderr + result.log
    assert result.report["checked"], result.log
    faults = FAULTS.get(name, [])
    assert all(any(blames(f, *fault) for fault in faults) for f in result.findings), result.log
    assert all(any(blames(f, *fault) for f in result.findings) for fault in faults), result.log
    if result.report["seen"]["launches"] + result.report["seen"]["copies"] == 0:
        pytest.skip(f"{name} gave the GPU no work:\n{result.stdout}")
