"""The site: these pages, the gallery, and a reference that is written from the docstrings."""

import inspect
import shutil
import sys
from pathlib import Path

import ogive

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

import public  # noqa: E402

project, release = "ogive", ogive.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["gallery"]
default_role = "py:obj"
smartquotes = False  # docstrings quote values that users copy

html_theme, html_title = "furo", f"ogive {release}"
html_show_copyright = False

myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3

autodoc_typehints = "none"  # each docstring has them in words
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "gallery",
    "gallery_dirs": "generated/gallery",
    "filename_pattern": r"\.py",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 3600,
    "show_signature": False,
}


def write_reference(app):
    """A page for each public name."""
    folder = HERE / "generated" / "reference"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, thing in public.PUBLIC.items():
        lines = [thing.__name__, "=" * len(thing.__name__), ""]
        if inspect.isclass(thing):
            lines += [f".. autoclass:: {name}", ""]
            if parents := [one for one in thing.__mro__[1:] if one in public.PUBLIC.values()]:
                lines += [f"   It also has all that :class:`.{parents[0].__name__}` has.", ""]
            for member, one in public.members(thing).items():
                kind = "attribute" if isinstance(one, public.PROPERTIES) else "method"
                lines += [f"   .. auto{kind}:: {member}", ""]
        else:
            lines.append(f".. autofunction:: {name}")
        (folder / f"{name}.rst").write_text("\n".join(lines), "utf-8")


def link(app, page, source):
    """Here the changelog is among the pages, and the list of names leads to theirs."""
    source[0] = source[0].replace("](../CHANGELOG.md", "](changelog.md")
    if page == "reference":
        source[0] = public.reference(lambda name: f"generated/reference/{name}.rst")
        pages = "\n".join(f"generated/reference/{name}" for names in public.sections().values() for name in names)
        source[0] += f"\n:::{{toctree}}\n:hidden:\n{pages}\n:::\n"


def hide_constructor(app, kind, name, thing, options, signature, result):
    """Users do not construct results."""
    is_result = kind == "class" and not public.is_part(thing) and "Parameters\n" not in thing.__doc__
    return ("", None) if is_result and signature else None


def setup(app):
    app.connect("builder-inited", write_reference, priority=100)
    app.connect("source-read", link)
    app.connect("autodoc-process-signature", hide_constructor)
