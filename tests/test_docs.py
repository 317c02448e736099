"""Runs every example in the README, the manual and `examples/`. Studies are cut to a few individuals."""

import os
import re
import runpy
import shlex
import shutil
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import nbclient
import nbformat
import pytest

from tests.toys import ROOT, SCOOP, run

BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TINY = "--runs 2 --generations 2 --population 4 --quiet"


def run_line(line, cli):
    command, _, saved_as = line.partition("#")[0].strip().partition(" > ")
    program, _, arguments = command.partition(" ")
    if command.startswith("python start.py"):  # its test job is what runs this
        command = runpy.run_path(str(ROOT / "start.py"))["JOBS"][arguments.split()[1]][1]
        return command.startswith("pytest") or run_line(command, cli)
    if program == "python":
        is_run_whole = "routes" in arguments  # tests/experiments draws the figures, and benchmarks take too long
        return run(
            sys.executable, ROOT / arguments.split()[0], *arguments.split()[1:], *["--help"] * (not is_run_whole)
        )
    if program == "scoop":
        Path("hosts.txt").write_text("localhost 2")
        return run(*SCOOP, *shlex.split(f"{arguments.replace('-n 16', '-n 2')} {TINY}"))
    assert program == "deapcta"
    if "--device cuda" in arguments:  # tests/gpu runs it
        return cli(f"{arguments} --help")
    with ExitStack() as stack:
        if "--scheduler" in arguments:
            from distributed import LocalCluster

            cluster = stack.enter_context(LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None))
            arguments = re.sub(r"tcp://\S+", cluster.scheduler_address, arguments)
        extra = {"run": f"{TINY} --workers 1", "replay": "--frames 4"}.get(arguments.split()[0], "")
        output = cli(f"{arguments} {extra}")
    return saved_as and Path(saved_as).write_text(output)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_a_pages_examples_run_in_order(page, cli, tmp_path, monkeypatch):
    for folder in ("experiments", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "__main__"}
    for file, language, code in BLOCK.findall(page.read_text("utf-8")):
        assert language in ("python", "sh", "text") or file
        if file:
            Path(file).write_text(code)
        if language == "python":
            run(sys.executable, file) if file else exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            run_line(line, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, section in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text("utf-8"))
    ):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not section or f"#-{section}\n" in linked.read_text("utf-8").lower().replace(" ", "-")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.*")), ids=lambda path: path.name)
def test_an_example_and_the_commands_in_its_heading(example, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    if example.suffix == ".py":
        assert "best" in run(sys.executable, example).stdout
    for line in re.findall(r"^[# ]*(deapcta run .*)", example.read_text("utf-8"), re.MULTILINE):
        run_line(f"{line} --out from-the-heading", cli)
        assert Path("from-the-heading/report/performance.png").exists()


def test_a_wheel_holds_every_module_and_task_and_nothing_else(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "results", "build", "*.egg-info")
    )
    run(sys.executable, "-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd=source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info" not in name}
    modules = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("deapcta/**/*.py")}
    tasks = {f"deapcta/environments/{path.name}" for path in ROOT.glob("environments/*.*")}
    assert names == modules | tasks | {"deapcta/py.typed", "deapcta/__init__.pyi"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("tutorials/*.ipynb")), ids=lambda path: path.name)
def test_a_tutorial_runs_in_jupyter_and_ends_in_a_picture(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    cells = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path, timeout=240).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    assert "image/png" in shown[-1]
    assert any("<table" in data.get("text/html", "") and "<img" in data["text/html"] for data in shown)
