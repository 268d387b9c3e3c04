"""The same picture from any devices, and from any number of MPI ranks."""

import os

import pytest
from scans import ball, clouds, difference, draw, real_data, run, write_scan

BOTH = os.environ["FERRY_TEST_DEVICES"]
FIRST = BOTH.split(",")[0]
SIZE = "120x90"
ON_CPU_ONLY = pytest.mark.skipif(FIRST != "cpu:0", reason="it does not depend on the devices")


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "scan.nrrd", clouds(), {"spacings": "1 1.3 2.1"})


def assert_same_on_any_devices(folder, scan, *options):
    whole = draw(folder, scan, *options, size=SIZE)
    assert whole.std() > 10
    mixed = draw(folder, scan, *options, "--bricks", 13, devices=f"cpu:7,{FIRST}", size=SIZE)
    assert difference(mixed, whole) <= 2


@pytest.mark.parametrize("options", [(), ("--project", "z")])
def test_mixed_devices_give_the_same_picture(tmp_path, scan, options):
    assert_same_on_any_devices(tmp_path, scan, *options)


def test_hard_edges_in_a_narrow_window_do_too(tmp_path):
    scan = write_scan(tmp_path / "mask.nrrd", (ball((30, 30, 30)) > 128).astype("u1") * 255)
    assert_same_on_any_devices(tmp_path, scan, "--window", "100,110")


@pytest.mark.parametrize("name", ["tooth.nhdr", "brain1_image.nrrd", "brainsmall.nrrd"])
def test_real_scans_do_too(tmp_path, name):
    assert_same_on_any_devices(tmp_path, real_data("volumes") / name)


def test_two_devices_of_a_kind_do_too(tmp_path, scan):
    assert difference(draw(tmp_path, scan, devices=BOTH), draw(tmp_path, scan)) <= 2


def test_ranks_pick_their_own_devices_and_give_the_same_picture(tmp_path, scan):
    assert difference(draw(tmp_path, scan, devices="all", ranks=4), draw(tmp_path, scan)) <= 2


@ON_CPU_ONLY
@pytest.mark.parametrize("options", [("--bricks", 2), ("--bricks", 11, "--project", "z")])
def test_ranks_share_any_count_of_bricks(tmp_path, scan, options):
    shared = draw(tmp_path, scan, *options, devices="cpu:0,cpu:1,cpu:2,cpu:3", ranks=3)
    assert difference(shared, draw(tmp_path, scan, *options)) <= 2


@ON_CPU_ONLY
@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2"])
def test_ranks_that_each_read_a_part_choose_the_window_of_the_whole(tmp_path, encoding):
    voxels = clouds((70, 72, 30))  # cut across its rows and its planes, and more than is surveyed
    voxels[40:, 40:] *= 3
    scan = write_scan(tmp_path / "scan.nrrd", voxels.astype(">i2"), encoding=encoding)
    assert difference(draw(tmp_path, scan, ranks=4), draw(tmp_path, scan)) <= 2


@ON_CPU_ONLY
@pytest.mark.parametrize(
    ("devices", "output", "cause"),
    [("cpu:0,abacus,cpu:0", "out.png", "abacus"), ("cpu:0", "nowhere/out.png", "nowhere")],
)
def test_a_failure_on_one_rank_ends_them_all(tmp_path, scan, devices, output, cause):
    result = run("--devices", devices, "--size", "8x8", scan, tmp_path / output, ranks=3)
    assert result.returncode == 1
    assert result.stderr.count("ferry-volume: ") == 1
    assert cause in result.stderr
    assert not (tmp_path / output).exists()
