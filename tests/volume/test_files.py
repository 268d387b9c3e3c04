"""What ferry-volume reads, and what it refuses."""

import gzip

import numpy as np
import pytest
from PIL import Image
from scans import ENCODERS, clouds, difference, draw, projection, real_data, run, write_scan

VOXELS = clouds((5, 6, 7))


def assert_refused(folder, arguments, *causes, status=1):
    output = folder / "kept.png"
    output.write_bytes(b"earlier")
    result = run("--devices", "cpu:0", *arguments, output)
    assert result.returncode == status, result.stderr
    for cause in causes:
        assert cause in result.stderr
    assert output.read_bytes() == b"earlier"


def assert_loads(folder, path):
    assert difference(draw(folder, path, "--project", "z"), projection(VOXELS)) == 0


@pytest.mark.parametrize("encoding", ENCODERS)
@pytest.mark.parametrize(("order", "newline"), [("<", "\n"), (">", "\r\n")])
def test_every_encoding_loads(tmp_path, encoding, order, newline):
    voxels = VOXELS.astype(order + "i2")
    assert_loads(tmp_path, write_scan(tmp_path / "a scan.nrrd", voxels, {}, encoding, newline))


@pytest.mark.parametrize(
    ("fields", "prefix"),
    [
        ({}, b""),
        ({"byte skip": 3}, b"abc"),
        ({"byte skip": -1}, b"a"),
        ({"line skip": 2}, b"a\nb\n"),
    ],
)
def test_detached_data_loads(tmp_path, fields, prefix):
    (tmp_path / "data.raw").write_bytes(prefix + VOXELS.tobytes())
    assert_loads(
        tmp_path, write_scan(tmp_path / "a.nhdr", VOXELS, fields | {"data file": "data.raw"})
    )


@pytest.mark.parametrize("skip", [3, -1])
def test_a_skip_in_compressed_data_counts_decoded_bytes(tmp_path, skip):
    (tmp_path / "data.gz").write_bytes(gzip.compress(b"abc" + VOXELS.tobytes()))
    fields = {"byte skip": skip, "data file": "data.gz"}
    assert_loads(tmp_path, write_scan(tmp_path / "a.nhdr", VOXELS, fields, "gzip"))


def test_compressed_data_with_a_wrong_checksum_is_refused(tmp_path):
    path = write_scan(tmp_path / "a.nrrd", VOXELS, encoding="gzip")
    content = bytearray(path.read_bytes())
    content[-8] ^= 1
    path.write_bytes(content)
    assert_refused(tmp_path, [path], "a.nrrd", "damaged")


def test_a_file_for_each_slice_loads(tmp_path):
    for z, plane in enumerate(VOXELS):
        (tmp_path / f"{z}.raw").write_bytes(plane.tobytes())
    header = write_scan(tmp_path / "a.nhdr", VOXELS, {"data file": "%d.raw 0 4 1"})
    assert_loads(tmp_path, header)
    (tmp_path / "3.raw").write_bytes(b"short")
    assert_refused(tmp_path, [header], "truncated")


@pytest.mark.parametrize("encoding", ENCODERS)
def test_truncated_data_is_refused(tmp_path, encoding):
    path = write_scan(tmp_path / "cut.nrrd", VOXELS, encoding=encoding)
    path.write_bytes(path.read_bytes()[:-100])
    assert_refused(tmp_path, [path], "cut.nrrd", "truncated")


@pytest.mark.parametrize(
    ("fields", "encoding", "cause"),
    [
        ({"dimension": 2, "sizes": "35 6"}, "raw", "dimension 2"),
        ({"dimension": 4, "sizes": "7 6 5 1"}, "raw", "dimension 4"),
        ({"sizes": "3 14 5", "kinds": "RGB-color domain domain"}, "raw", "RGB-color"),
        ({"sizes": "7 0 5"}, "raw", "size"),
        ({"sizes": "7 -6 5"}, "raw", "size"),
        ({"sizes": "100000 100000 100000"}, "raw", "2000000000000000 bytes"),
        ({"sizes": "100000 100000 100000"}, "gzip", "truncated"),
        ({"sizes": "100000 100000 100000"}, "bzip2", "too large"),
        ({"sizes": "7 6 6"}, "gzip", "truncated"),
        ({"sizes": "1000 1000 500"}, "gzip", "truncated"),
        ({"sizes": "4294967296 4294967296 2"}, "raw", "size"),
        ({"sizes": "4294967296 2147483648 1"}, "raw", "too large"),
        ({"type": "quaternion"}, "raw", "quaternion"),
        ({"spacings": "1 1 1e-12"}, "raw", "spacings"),
        ({"data file": "missing.raw"}, "raw", "missing.raw"),
    ],
)
def test_a_bad_header_is_refused_with_the_cause(tmp_path, fields, encoding, cause):
    path = write_scan(tmp_path / "bad.nrrd", VOXELS, fields, encoding)
    assert_refused(tmp_path, [path], "bad.nrrd", cause)


@pytest.mark.parametrize("last", ["byte skip: 2", "data file: data.raw"])
def test_a_last_field_without_a_newline_is_not_dropped(tmp_path, last):
    (tmp_path / "data.raw").write_bytes(b"ab" + VOXELS.tobytes())
    path = write_scan(tmp_path / "a.nhdr", VOXELS, {"data file": "data.raw", "byte skip": 2})
    others = path.read_bytes().split(b"\n\n")[0].decode().replace(f"\n{last}", "")
    path.write_text(f"{others}\n{last}")
    assert_refused(tmp_path, [path], "needs a newline")
    path.write_text(f"{others}\n{last}\n")
    assert_loads(tmp_path, path)


def test_other_files_are_refused(tmp_path):
    assert_refused(tmp_path, [tmp_path / "absent.nrrd"], "absent.nrrd", "No such file")
    (tmp_path / "empty.nrrd").touch()
    Image.fromarray(np.zeros((4, 4, 3), "u1")).save(tmp_path / "photo.png")
    for name in ("empty.nrrd", "photo.png", "."):
        assert_refused(tmp_path, [tmp_path / name], "NRRD")


@pytest.mark.parametrize(
    "option",
    [
        "--bricks=0",
        "--bricks=70000",
        "--size=64",
        "--size=0x4",
        "--size=4x99999",
        "--view=30",
        "--view=nan,0",
        "--zoom=0",
        "--window=5,5",
        "--window=1,2,3",
        "--project=x",
        "--colour",
    ],
)
def test_a_bad_option_is_refused(tmp_path, option):
    path = write_scan(tmp_path / "a.nrrd", VOXELS)
    assert_refused(tmp_path, [option, path], option.split("=")[0], status=2)


def test_an_unknown_device_and_an_unwritable_output_are_refused(tmp_path):
    path = write_scan(tmp_path / "a.nrrd", VOXELS)
    assert_refused(tmp_path, ["--devices", "cpu:0,abacus", path], "abacus")
    result = run("--devices", "cpu:0", "--size", "8x8", path, tmp_path / "nowhere" / "out.png")
    assert result.returncode == 1
    assert "nowhere" in result.stderr


def test_the_public_test_files_load_or_are_refused(tmp_path):
    folder = real_data("nrrd-tests")
    ball = np.fromfile(folder / "pynrrd/BallBinary30x30x30.raw", "<i2").reshape(30, 30, 30)
    files = sorted(folder.glob("*/*.n[rh][rd][dr]"))
    assert len(files) > 15
    for path in files:
        if path.name.startswith("fiji"):
            voxels = np.frombuffer(path.read_bytes()[-120000:], ">u2").reshape(30, 40, 50)
            assert difference(draw(tmp_path, path, "--project", "z"), projection(voxels)) == 0
        elif not path.name.startswith("Ball") or "minus_five" in path.name:
            assert_refused(tmp_path, [path], path.name)
        elif path.name != "BallBinary30x30x30_nifti.nhdr":  # points at the wrong bytes
            assert difference(draw(tmp_path, path, "--project", "z"), projection(ball)) == 0, path
