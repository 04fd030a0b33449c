"""The build's check of includes, on a project of three layers made with the same helpers."""

import subprocess
from pathlib import Path

import pytest

USES = {"low": "", "middle": "USES cleave::low", "high": "USES cleave::middle"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("layers")
    (root / "cmake").symlink_to(Path(__file__).parents[2] / "cmake")
    (root / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(layers CXX)\n"
        "include(cmake/Targets.cmake)\nadd_library(cleave INTERFACE)\n"
        + "".join(f"add_subdirectory(src/{layer})\n" for layer in USES)
    )
    for layer, uses in USES.items():
        folder = root / "src" / layer
        folder.mkdir(parents=True)
        (folder / "CMakeLists.txt").write_text(f"cleave_add_library({layer} {uses})\n")
        (folder / "part.h").touch()
        (folder / "part.cpp").touch()
    subprocess.run(["cmake", "-G", "Ninja", "-B", "build"], cwd=root, check=True)
    return root


def build_with(project, file, text):
    (project / "src" / file).write_text(text + "\n")
    done = subprocess.run(
        ["cmake", "--build", "build"], cwd=project, capture_output=True, text=True
    )
    (project / "src" / file).write_text("")
    return done


def test_a_layer_may_include_those_below(project):
    done = build_with(project, "high/part.cpp", '#include "low/part.h"\n#include "part.h"')
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("middle/part.cpp", '#include "high/part.h"'),
        ("middle/part.h", "#  include <high/part.h>"),
        ("low/part.cpp", '#include "../high/part.h"'),
    ],
)
def test_an_include_from_above_fails_the_build(project, file, text):
    done = build_with(project, file, text)
    assert done.returncode != 0
    assert "includes high/part.h" in " ".join(done.stdout.split())
