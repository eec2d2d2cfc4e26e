"""The page as one document, which loads nothing."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any


def document(script: str, data: Any = None) -> str:
    """With the `script` that drives it, and any `data` for that."""
    page = files(__package__) / "page"
    html, style, *scripts = (
        (page / name).read_text(encoding="utf-8")
        for name in ("index.html", "style.css", "board.js", "panel.js", script)
    )
    code = "\n".join(scripts)
    return Template(html).substitute(
        policy=f"default-src 'none'; img-src data:; connect-src 'self'; base-uri 'none'; "
        f"style-src '{_digest(style)}'; script-src '{_digest(code)}'",
        style=style,
        script=code,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
