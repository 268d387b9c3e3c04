"""Each way of getting ferry, as a project outside the checkout meets it.

That project is the one in docs/install.md.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import blocks_of

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["BUILD"])
STAND_IN = os.environ.get("STAND_IN")  # the folder of its libcuda.so.1, in a build with CUDA
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
FIND_PACKAGE, FETCH_CONTENT, KERNEL, MAIN, BY_HAND = (
    block.code for block in blocks_of(ROOT / "docs" / "install.md")[-5:]
)


def run(*command, cwd=None, **environment):
    environment = CLEAN | {name: str(value) for name, value in environment.items()}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def write_project(folder, lists=FIND_PACKAGE):
    folder.mkdir(exist_ok=True)
    for name, text in ("CMakeLists.txt", lists), ("square.kernel.c", KERNEL), ("main.c", MAIN):
        (folder / name).write_text(text)
    return folder


def assert_runs(program):
    assert run(program, FERRY_DEVICES="cpu", LD_LIBRARY_PATH="") == "144\n"
    if STAND_IN:
        assert run(program, FERRY_DEVICES="cuda", LD_LIBRARY_PATH=STAND_IN) == "144\n"


def assert_builds_and_runs(project, *options):
    build = project / "build"
    run("cmake", "-GNinja", "-S", project, "-B", build, "-DFERRY_NVCC_FLAGS=-arch=sm_90", *options)
    run("cmake", "--build", build, "--target", "app")
    assert_runs(build / "app")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the sources as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in "cmake", "docs", "include", "python", "src":
        shutil.copytree(ROOT / name, folder / name)
    for name in "CMakeLists.txt", "LICENSE", "pyproject.toml":
        shutil.copy(ROOT / name, folder)
    run("git", "init", "--initial-branch=main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Sources", cwd=folder)
    return folder.as_uri()


def test_a_project_builds_its_kernel_from_the_deb(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("ferry_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert "libc6" in depends and "libpng" in depends
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    assert "the ferry authors" in (usr / "share/doc/ferry/copyright").read_text()
    assert not STAND_IN or any(usr.glob("lib/**/libferry-check.so"))
    assert "cpu:0" in run(usr / "bin/ferry", "info")
    assert_builds_and_runs(write_project(tmp_path / "app"), f"-DCMAKE_PREFIX_PATH={usr}")


def test_a_cxx_project_links_the_static_library(prefix, tmp_path):
    lists = FIND_PACKAGE.replace("ferry::ferry", "ferry::ferry_static")
    lists = lists.replace("LANGUAGES C", "LANGUAGES CXX").replace("main.c", "main.cpp")
    project = write_project(tmp_path / "a folder with spaces", lists)
    (project / "main.c").rename(project / "main.cpp")
    assert_builds_and_runs(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    dynamic = run("readelf", "--dynamic", project / "build/app")
    assert "libferry" not in dynamic


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, tmp_path, static):
    (found,) = prefix.glob("lib*/**/ferry.pc")
    commands = BY_HAND if STAND_IN else re.sub(r"^nvcc.*|-DFERRY_CUDA\S*", "", BY_HAND)
    if static:
        commands = commands.replace(
            "--libs ferry)", "--libs --static ferry | sed s/-lferry/-l:libferry.a/)"
        )
    path = f"{Path(os.environ.get('NVCC', '')).parent}:{os.environ['PATH']}"
    with_libm = KERNEL.replace("(int)(i * i)", "(int)roundf(hypotf((float)(i * i), 1))")
    (write_project(tmp_path) / "square.kernel.c").write_text(with_libm)
    run("sh", "-ec", commands, cwd=tmp_path, PKG_CONFIG_PATH=found.parent, PATH=path)
    assert_runs(tmp_path / "a.out")


def test_installed_programs_run_and_the_man_page_has_their_options(prefix):
    page = prefix / "share/man/man1/ferry.1"
    manual = page.read_text().replace("\\-", "-")
    programs = sorted((prefix / "bin").iterdir())
    assert {program.name for program in programs} >= {"ferry", "ferry-sobel", "ferry-volume"}
    for program in programs:
        assert program.name in manual and run(program, "--help")
    for command in "info", "bench", "check":
        for option in re.findall(r"--[a-z-]+", run(prefix / "bin/ferry", command, "--help")):
            assert option in manual


def test_fetch_content_from_a_git_url(url, tmp_path):
    lists = re.sub(r"find_package.*", lambda _: FETCH_CONTENT, FIND_PACKAGE)
    assert_builds_and_runs(write_project(tmp_path, lists), f"-DFERRY_URL={url}")


@pytest.mark.skipif(not STAND_IN, reason="the wheel needs the CUDA toolkit")
@pytest.mark.parametrize("through_wheel", [False, True])
def test_pip_install(url, tmp_path, through_wheel):
    pip, source, site = [sys.executable, "-m", "pip"], f"git+{url}", tmp_path / "site"
    if through_wheel:
        run(*pip, "wheel", "--wheel-dir", tmp_path, source)
        (source,) = tmp_path.glob("ferry_gpu-*-cp311-abi3-linux_*.whl")
    run(*pip, "install", "--target", site, source)

    installed = {path.name for path in (site / "ferry").iterdir()} - {"__pycache__"}
    assert installed == {"__init__.py", "_native.abi3.so", "_native.pyi", "py.typed"}
    assert len(list(site.iterdir())) == 2  # the package, and its metadata
    tests = [sys.executable, "-m", "pytest", ROOT / "tests/adoption/test_python.py", "-k", "shape"]
    run(*tests, cwd=tmp_path, PYTHONPATH=site, LD_LIBRARY_PATH=STAND_IN)
