"""The examples in the README and the docs do what they say."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import cleave
from files.support import PROGRAM, save
from lower.harness import ops_of, parse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MODEL = """main (float[2, 7, 6] x) => (float[2, 2, 6] y) <int64 chunk = {5}, int64 last = {-1}> {
    s = SplitToSequence <axis = 1> (x, chunk)
    y = SequenceAt (s, last) }"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path):
    save(parse(MODEL), tmp_path / "model.onnx")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@each_page("python")
def test_python(page, folder):
    subprocess.run(
        [sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=folder, check=True
    )


def without_verifier_figures(text):
    """They depend on the release of onnxruntime, as do its messages."""
    verdict = re.compile(r"^Same results.*\n(?:  .*\n)*", re.MULTILINE)
    figure = re.compile(r"\d+(?:\.\d+)*(?: sets?)?|(?<=the first model fails ).*")
    return verdict.sub(lambda found: figure.sub("#", found[0]), text)


@each_page("console")
def test_console(page, folder):
    for example in "".join(blocks(page, "console")).split("$ cleave ")[1:]:
        arguments, _, shown = example.partition("\n")
        command = f"{shlex.quote(str(PROGRAM))} {arguments}"
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
        assert without_verifier_figures(done.stdout + done.stderr) == without_verifier_figures(
            shown
        )


def test_the_detector_is_what_its_script_writes(tmp_path):
    script = ROOT / "examples/make_detector.py"
    subprocess.run([sys.executable, script, tmp_path / "detector.onnx"], check=True)
    assert onnx.load(tmp_path / "detector.onnx") == onnx.load(ROOT / "examples/detector.onnx")


@each_page("cpp")
def test_cpp_is_quoted_from_programs_that_are_run(page):
    sources = [*ROOT.glob("examples/*/*.cpp"), *ROOT.glob("src/passes/*/*.*")]
    programs = "".join("".join(path.read_text().split()) for path in sources)
    for block in blocks(page, "cpp"):
        assert "".join(block.split()) in programs


@each_page("c")
def test_c_is_quoted_from_the_example(page):
    program = "".join((ROOT / "examples/c/example.c").read_text().split())
    for block in blocks(page, "c"):
        assert "".join(block.split()) in program


@each_page("onnx")
def test_before_and_after(page):
    for before, after in zip(blocks(page, "onnx"), blocks(page, "text"), strict=True):
        assert ops_of(cleave.lower(parse(before)).model) == re.findall(r"= (\w+) \(", after)


@each_page()
def test_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    for path, _, anchor in re.findall(r"\]\(([^)#]*)(#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_diagnostic_is_listed():
    docs = "".join(page.read_text() for page in PAGES)
    sources = "".join(
        path.read_text() for part in ("src", "cli", "ort") for path in (ROOT / part).rglob("*.cpp")
    )
    codes = set(re.findall(r'\{\s*"([a-z]+\.[a-z-]+)",', sources))
    assert len(codes) > 80
    assert {
        code for code in codes if f"`{code}`" not in docs and not code.endswith(".json")
    } == set()
