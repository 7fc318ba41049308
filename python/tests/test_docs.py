"""Runs the code in the manual.

A page's `python`, `pycon` and `console` blocks run in order, in one namespace and one folder, and
must print what the page shows. A recipe, and a block that needs a GPU, runs alone. `c`, `cpp` and
`cuda` blocks must be excerpts of the examples, which are tests themselves. tests/consumer runs
`matlab` blocks.
"""

import doctest
import os
import re
import shutil
import subprocess
import textwrap
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from libraries import need_gpu

import gridlerp as gl

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MIGRATION = ROOT / "docs" / "migration.md"
RECIPES = ROOT / "docs" / "recipes.md"
# What the manual tells its reader to download, and where the tests' data has it.
DOWNLOADS = {"pdms_LP01.raw": "oct/bscan.raw"}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def needs_gpu(self):
        return bool(re.search(r"import cupy|cuda", self.code))


def blocks_of(page, *languages):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, *found.groups())
        for found in FENCED.finditer(text)
        if found[1] in languages
    ]


def all_blocks(*languages):
    return [block for page in PAGES for block in blocks_of(page, *languages)]


def run_python(block, names):
    for package in re.findall(r"^(?:>>> )?(?:import|from) (\w+)", block.code, re.MULTILINE):
        pytest.importorskip(package)
    if block.language == "python":
        exec(compile("\n" * block.line + block.code, block.page, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(
        block.code, names, str(block), str(block.page), block.line
    )
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def run_console(block, program):
    path = f"{Path(program.path).parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"^\$ ", block.code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, shown = step.split("\n", 1)
        done = subprocess.run(
            command, shell=True, text=True, capture_output=True, env={**os.environ, "PATH": path}
        )
        assert done.stdout + done.stderr == shown, f"{block}: {command}"
        assert (done.returncode != 0) == shown.startswith("gridlerp: "), f"{block}: {command}"


@contextmanager
def stand_in_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"scheduler_file": "scheduler.json"},
    ):
        try:
            yield
        finally:
            gl.set_num_threads(None)  # The worker shares this process.


RUNNABLE = all_blocks("python", "pycon", "console")
ON_CPU = [block for block in RUNNABLE if not block.needs_gpu]


def recipes():
    """The blocks of each recipe, after those that open the page."""
    sections = {}
    lines = RECIPES.read_text().splitlines()
    for block in (block for block in ON_CPU if block.page == RECIPES):
        titles = [line[4:] for line in lines[: block.line] if line.startswith("### ")]
        sections.setdefault(titles[-1] if titles else None, []).append(block)
    opening = sections.pop(None)
    return [pytest.param(opening + blocks, id=title) for title, blocks in sections.items()]


@pytest.fixture
def run_in_order(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def run(blocks):
        for name, ours in DOWNLOADS.items():
            if any(name in block.code for block in blocks):
                shutil.copy(request.getfixturevalue("real_data") / ours, name)
        names = {"__name__": "__main__"}
        for block in blocks:
            if block.language == "console":
                run_console(block, request.getfixturevalue("program"))
                continue
            with stand_in_cluster() if "scheduler_file" in block.code else nullcontext():
                run_python(block, names)

    return run


@pytest.mark.parametrize(
    "page", sorted({block.page for block in ON_CPU} - {MIGRATION, RECIPES}), ids=lambda p: p.name
)
def test_a_page_prints_what_it_shows(page, run_in_order):
    run_in_order([block for block in ON_CPU if block.page == page])


@pytest.mark.parametrize("blocks", recipes())
def test_a_recipe_stands_alone(blocks, run_in_order):
    run_in_order(blocks)


@pytest.mark.parametrize("block", [block for block in RUNNABLE if block.needs_gpu], ids=str)
def test_a_block_that_needs_a_gpu(block, request):
    need_gpu()
    if block.language == "console":
        run_console(block, request.getfixturevalue("program"))
    else:
        run_python(block, {"__name__": "__main__"})


@pytest.mark.parametrize("block", all_blocks("c", "cpp", "cuda"), ids=str)
def test_cpp_is_cut_from_an_example(block):
    sources = [path.read_text() for path in (ROOT / "examples").iterdir() if path.is_file()]
    excerpts = ["\n" + textwrap.indent(block.code, " " * depth) for depth in (0, 2, 4)]
    assert any(excerpt in source for excerpt in excerpts for source in sources)


def test_no_command_hides_in_a_block_that_is_not_run():
    """Benchmarks are the exception: they take minutes, and print other figures each time."""
    command = re.compile(r"^(\$ )?gridlerp (?!bench)", re.MULTILINE)
    hiding = [block for block in all_blocks("", "sh", "bash", "text") if command.search(block.code)]
    assert not hiding


def migration_section(title):
    """The names that a section defines, its pairs of calls, and its pairs of boundary names."""
    opening, *sections = MIGRATION.read_text().split("\n## ")
    (section,) = (text for text in sections if text.startswith(title))
    names = {}
    for language, code in FENCED.findall(opening + section):
        run_python(Block(MIGRATION, 0, language, code), names)
    calls = re.findall(r"^\| `(.+)` \| `(gl\..+)` \|$", section, re.MULTILINE)
    assert calls
    return (
        names,
        calls,
        re.findall(r"^\| ([\w-]+) \| (?!gridlerp)([a-z]+) \|$", section, re.MULTILINE),
    )


def assert_alike(ours, theirs, call):
    np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), 0, 2e-5, err_msg=call)


@pytest.mark.parametrize("title", ["SciPy", "xarray", "OpenCV", "PyTorch"])
def test_migrated_calls_agree(title):
    names, calls, _ = migration_section(title)
    for theirs, ours in calls:
        assert_alike(eval(ours, names), eval(theirs, names), theirs)


@pytest.mark.parametrize(
    ("title", "call"),
    [
        ("SciPy", "ndimage.map_coordinates(image, [y, x], order=1, mode='{}')"),
        ("OpenCV", "cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.{})"),
    ],
    ids=["SciPy", "OpenCV"],
)
def test_migrated_boundaries_agree(title, call):
    names, _, pairs = migration_section(title)
    assert len(pairs) == 5
    y, x = np.mgrid[-4:52:0.5, -4:68:0.5].astype(np.float32)
    for theirs, ours in pairs:
        expected = eval(call.format(theirs), {**names, "y": y, "x": x})
        assert_alike(gl.sample(names["image"], [y, x], boundary=ours), expected, theirs)


def test_migrated_matlab_calls_agree(tmp_path):
    if not shutil.which("octave"):
        pytest.skip("GNU Octave is not installed")
    names, calls, _ = migration_section("MATLAB")
    script = []
    for name in ("image", "line", "y", "x"):
        np.savetxt(tmp_path / f"{name}.txt", np.atleast_2d(names[name]))
        script.append(f"{name} = load('{name}.txt');")
    for number, (theirs, _) in enumerate(calls):
        script.append(f"result = {theirs}; save -ascii {number}.txt result;")
    subprocess.run(
        ["octave", "--no-gui", "-qfH", "--eval", "\n".join(script)], cwd=tmp_path, check=True
    )
    for number, (theirs, ours) in enumerate(calls):
        assert_alike(eval(ours, names), np.loadtxt(tmp_path / f"{number}.txt"), theirs)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_api_reference_lists_every_public_name():
    page = (ROOT / "docs" / "site" / "python.md").read_text()
    listed = re.findall(r"^(?:\.\. (?!module)\w+:: | +)(\w+)(?:\(\))?$", page, re.MULTILINE)
    assert sorted(listed) == sorted(gl.__all__)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert all(f"]({page.relative_to(ROOT)})" in readme for page in PAGES[1:])
