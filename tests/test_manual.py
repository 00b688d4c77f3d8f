import importlib
import re

import pytest


def test_the_librarys_examples_run(root):
    examples = re.findall(r"```python\n(.*?)```", (root / "book/manual/library.md").read_text(), re.DOTALL)
    namespace = {}
    for example in examples:
        exec(example, namespace)
    assert set(namespace["table"]["method"]) == {"static", "iterated", "imdp"}


def test_the_table_of_profiles_has_the_real_sizes(root):
    text = (root / "book/manual/parameters.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| ([\d,]+) \| ([\d,]+) \| ([\d,]+) \|$", text, re.MULTILINE)
    assert len(rows) > 15
    for study, name, *sizes in rows:
        settings = importlib.import_module(f"lib.studies.{study}").Settings
        actual = [getattr(settings(profile=profile), name) for profile in ("smoke", "quick", "paper")]
        assert actual == pytest.approx([int(size.replace(",", "")) for size in sizes]), (study, name)
