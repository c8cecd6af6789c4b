"""Fills in the templates."""

from pathlib import Path

import jinja2

from description import camel_case


def _comment(text: str) -> str:
    """Text that can neither end a comment of C, nor carry one of C++ on to the next line."""
    return text.replace("*/", "* /").replace("/*", "/ *").rstrip("\\")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
    keep_trailing_newline=True)
_TEMPLATES.filters.update(camel=camel_case, comment=_comment, hex="0x{:X}".format)


def render(template: str, target: Path, **values: object) -> None:
    text = _TEMPLATES.get_template(template).render(values)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, encoding="utf-8")
