"""The site of the installed cksl: ``sphinx-build -W docs build/site``."""

import sys
from pathlib import Path

import cksl

sys.path.append(str(Path(__file__).parent / "_ext"))

project, release = "cksl", cksl.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "pages",
]
templates_path = ["_templates"]

myst_fence_as_directive = ["math"]
myst_heading_anchors = 3

smartquotes_action = "D"  # dashes only: the quotes of "auto" are to be typed
default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_google_docstring = napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style"), ("Returns", "params_style")]

html_theme = "furo"
html_title = f"cksl {release}"
html_math_renderer = "mathml"
html_static_path, html_css_files = ["_static"], ["site.css"]
html_copy_source = html_show_copyright = False
