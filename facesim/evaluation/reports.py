"""Rendering reports as self-contained HTML files."""

from datetime import date
from typing import Any

import jinja2

from facesim.evaluation import charts
from facesim.evaluation.rates import percent
from facesim.version import VERSION


def render(template: str, **values: Any) -> bytes:
    """Render a `template`, which is a path inside the package and extends `evaluation/frame.html`."""
    loader = jinja2.PackageLoader("facesim", ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {"percent": percent, "count": "{:,}".format}
    templates.globals |= {"version": VERSION, "today": date.today(), "size": (charts.WIDTH, charts.HEIGHT)}
    return templates.get_template(template).render(values).encode(errors="replace")
