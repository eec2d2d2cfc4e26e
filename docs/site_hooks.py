"""Gives each example a page of the site, so that the manual's links to them hold there too."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

EXAMPLES = Path(__file__).parent.parent / "examples"


def on_files(files: Any, config: Any) -> None:
    for path in sorted(EXAMPLES.glob("*.py")):
        page = f"# examples/{path.name}\n\n```python\n{path.read_text(encoding='utf-8')}```\n"
        files.append(File.generated(config, f"examples/{path.stem}.md", content=page))


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"\.\./(examples/\w+)\.py\)", r"\1.md)", markdown)
