"""What the library shows to a compiler and a linker, and what the docs say of it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEADERS = sorted((ROOT / "include" / "ferry").glob("*.h*"))
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
C = [os.environ["CC"], "-x", "c", "-pedantic"]
CXX = [os.environ["CXX"], "-x", "c++", "-Wno-missing-field-initializers"]
COMPILERS = {"c11": C, "c23": C, "c++17": CXX, "c++23": CXX}
NEEDS = {"dlpack.h": "DLPACK_INCLUDE", "global.hpp": "CUDA_INCLUDE"}


@pytest.mark.parametrize(
    ("header", "language"),
    [(h.name, each) for h in HEADERS for each in COMPILERS if h.suffix == ".h" or "++" in each],
)
def test_a_header_compiles_alone(header, language):
    command = [*COMPILERS[language], f"-std={language}", *STRICT, "-fsyntax-only", "-"]
    command.append(f"-I{ROOT}/include")
    if header in NEEDS:
        if not os.environ.get(NEEDS[header]):
            pytest.skip(f"the build found no {NEEDS[header]}")
        command += ["-isystem", os.environ[NEEDS[header]]]
    subprocess.run(command, input=f"#include <ferry/{header}>\n" * 2, text=True, check=True)


def defined_names(*arguments):
    command = ["nm", "--defined-only", "--extern-only", "--format=just-symbols", *arguments]
    return set(subprocess.check_output(command, text=True).split())


def test_the_shared_library_exports_exactly_what_the_headers_declare():
    text = "".join(header.read_text() for header in HEADERS)
    declared = set(re.findall(r"^FERRY_(?:API|CALL) [^(;]*?(\w+)\(", text, re.MULTILINE))
    assert defined_names("--dynamic", os.environ["SHARED"]) == declared


def test_the_static_library_defines_only_ferrys_names():
    # NVTX's header defines weak, hidden symbols that are meant to merge with the program's own.
    allowed = re.compile(r"(__odr_asan\.)?(ferry_|nvtx|InitializeInjectionNvtx)")
    assert {
        name for name in defined_names(os.environ["STATIC"]) if not allowed.match(name)
    } == set()


def test_the_shared_library_is_versioned_and_needs_no_cuda_to_load():
    dynamic = subprocess.check_output(["readelf", "--dynamic", os.environ["SHARED"]], text=True)
    assert re.search(r"soname: \[libferry\.so\.\d", dynamic)
    assert not re.search(r"NEEDED.*(libcu|libnv|libstdc)", dynamic)


def test_the_docs_name_only_calls_that_exist():
    sources = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
    known = {*re.findall(r"ferry_\w+", sources), "ferry_sobel", "ferry_add_kernels"}
    for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"):
        assert set(re.findall(r"`(ferry_[a-z0-9_]*[a-z0-9])\b", page.read_text())) <= known, page
