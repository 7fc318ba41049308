"""Sphinx's settings, for scripts/site.

The pages are plain Markdown that also reads well in the repository. What only the site needs, its
tables of contents and the lists of the API, is added here as they are read.
"""

import os
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "include"
sys.path.insert(0, str(ROOT / "python"))

project = "gridlerp"
(release,) = re.findall(r"gridlerp VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "breathe"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/**"]
# Sphinx follows links, and Wine keeps one to the root in its build.
exclude_patterns = ["build*", "dist", ".*"]
myst_heading_anchors = 4
myst_url_schemes = ["http", "https"]
smartquotes = False  # It would make a dash of the two hyphens of an option.

html_theme = "furo"
html_title = f"gridlerp {release}"
html_show_copyright = False
html_copy_source = False

default_role = "py:obj"
autodoc_mock_imports = ["gridlerp._core"]
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_default_options = {"members": True, "special-members": "__call__"}

breathe_projects = {project: str(Path(os.environ["GRIDLERP_DOXYGEN"]) / "xml")}
breathe_default_project = project
breathe_default_members = ("members", "undoc-members")
breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False
# Every header opens the same namespace, and a C typedef has the name of its struct.
suppress_warnings = ["duplicate_declaration.cpp", "duplicate_declaration.c"]


def contents(pages: list[str], *options: str) -> str:
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def headers() -> str:
    """A section for each public header, under its opening comment."""
    sections = []
    for folder in (INCLUDE / "gridlerp", INCLUDE / "gridlerp" / "types"):
        for header in sorted(folder.glob("*.hpp")):
            opening = header.read_text().split("#pragma once")[0].replace("// ", "")
            listing = f"```{{eval-rst}}\n.. doxygenfile:: {header.name}\n```"
            sections.append(f"\n## {header.name}\n\n{opening}\n{listing}\n")
    return "".join(sections)


def complete(app: Any, page: str, source: list[str]) -> None:
    if page == root_doc:
        listed = re.findall(r"^\| \[.+\]\((docs/.+)\.md\) \|", source[0], re.MULTILINE)
        source[0] += contents([*listed, "CHANGELOG"], ":hidden:")
    elif page == "docs/reference":
        source[0] += contents(["site/python", "site/cpp", "site/c"], ":maxdepth: 1")
    elif page == "docs/site/cpp":
        source[0] += headers()


def setup(app: Any) -> None:
    app.connect("source-read", complete)
