"""Renders HTML pages that work offline. Whatever goes into them stays text."""

from pathlib import Path

import jinja2

from convdv.core.wording import counted


def write_page(path: Path, template: str, **values: object) -> None:
    """Write a page from one of the templates in templates/, which reads `values`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["counted"] = counted
    path.write_text(environment.get_template(template).render(values), encoding="utf-8", errors="replace")
