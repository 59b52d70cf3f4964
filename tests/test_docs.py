import re

import pytest

from helpers import ROOT, run_python

SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if SNIPPET.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_snippets_run(page, tmp_path, tmp_path_factory):
    code = "\n".join(SNIPPET.findall(page.read_text("utf-8")))
    run_python(code, cwd=tmp_path, HF_ASSETS_CACHE=tmp_path_factory.getbasetemp() / "assets")
