import re

import pytest
from conftest import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_python_example_runs_and_prints_what_its_comments_say(name):
    run = run_python("-c", EXAMPLES[name], cwd=ROOT)
    assert (run.returncode, run.stderr) == (0, "")
    promised = re.findall(r"^print\(.*  # (.*)$", EXAMPLES[name], re.M)
    assert promised
    for line, comment in zip(run.stdout.splitlines(), promised, strict=True):
        if comment.startswith("about "):
            assert float(line) == pytest.approx(float(comment.split()[1]), rel=0.03)
        else:
            assert line == comment


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
