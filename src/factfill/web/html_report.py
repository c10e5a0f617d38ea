"""The Quality view as a self-contained HTML file, which needs no server and no network."""

import base64
import hashlib
import json
import re
from pathlib import Path

from factfill.results.atomic_file import check_output_path, open_atomic
from factfill.web.quality_report import QualityReport

STATIC_DIRECTORY = Path(__file__).with_name("static")

_STYLESHEETS = ("base.css", "quality-view.css")
_MODULES = ("dom.js", "format.js", "chart.js", "sortable-table.js", "quality-view.js")
"""In dependency order. They are concatenated, so no two may declare the same top-level name."""
_ENTRY_SCRIPT = """
const report = JSON.parse(document.querySelector("#report").textContent);
document.querySelector("main").append(renderQualityView(report));
"""


def check_report_path(path: Path) -> None:
    """Raise if `write_html_report` could not write to `path`."""
    check_output_path(path, ["html"])


def write_html_report(report: QualityReport, path: Path) -> None:
    """Write `report` to `path` atomically."""
    with open_atomic(path) as file:
        file.write(_render_html(report).encode())


def _render_html(report: QualityReport) -> str:
    style = _concatenate_files(_STYLESHEETS)
    modules = _concatenate_files(_MODULES)
    script = re.sub(r"^import .*;\n", "", modules, flags=re.MULTILINE) + _ENTRY_SCRIPT
    data = json.dumps(report).replace("<", r"\u003c")  # an id cannot close the script element
    policy = (
        f"default-src 'none'; style-src {_hash_source(style)}; script-src {_hash_source(script)}"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>Quality · factfill</title>
<style>{style}</style>
<main><noscript>This report draws its figures with JavaScript.</noscript></main>
<script type="application/json" id="report">{data}</script>
<script type="module">{script}</script>
</html>
"""


def _concatenate_files(file_names: tuple[str, ...]) -> str:
    return "\n".join((STATIC_DIRECTORY / name).read_text("utf-8") for name in file_names)


def _hash_source(source: str) -> str:
    """Return the Content-Security-Policy expression that allows this inline `source`."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
