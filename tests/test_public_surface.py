"""Nothing public may go missing, appear unnoticed, or be absent from the manual."""

import re

import surface
from harness import PREFIX, ROOT, runtime_object

PAGES = sorted((ROOT / "docs").glob("*.md"))


def missing_from_the_manual(names):
    manual = "".join(page.read_text() for page in [*PAGES, ROOT / "README.md"])
    return sorted(name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", manual))


def test_the_surface_is_the_listed_one():
    """Add new entries to the list. Removing one breaks the programs and scripts that use it."""
    assert surface.listing() == (ROOT / "tests" / "public_surface.txt").read_text().splitlines()


def test_every_form_of_the_runtime_exports_the_same_functions():
    assert "sp_begin" in surface.functions()
    assert surface.exported(PREFIX / "lib" / "libscope_profiler.a") == surface.functions()
    assert surface.exported(runtime_object()) == surface.functions()


def test_the_headers_declare_exactly_the_exported_functions():
    headers = "".join(path.read_text() for path in (ROOT / "include").glob("*.h"))
    assert (
        set(re.findall(r"^SP_API [^(]*?(sp_\w+)\(", headers, re.MULTILINE)) == surface.functions()
    )


def test_the_manual_has_every_function_variable_verb_and_flag():
    flags = {f for verb in surface.verbs() for f in surface.flags(verb) if f.startswith("--")}
    names = surface.functions() | surface.variables() | set(surface.verbs()) | flags
    assert missing_from_the_manual(names) == []
    assert missing_from_the_manual(["sp_beg", "--no-such-flag"]) == ["--no-such-flag", "sp_beg"]


def test_links_lead_somewhere_and_the_readme_has_every_page():
    def targets(page):
        links = re.findall(r"\]\(([^)#]+)", page.read_text())
        return {(page.parent / link).resolve() for link in links if "://" not in link}

    readme = ROOT / "README.md"
    assert [path for page in [readme, *PAGES] for path in targets(page) if not path.exists()] == []
    assert set(PAGES) - targets(readme) == set()
