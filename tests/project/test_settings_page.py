"""docs/settings.md is made from the settings' own descriptions. Run this file to write it again."""

import json
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from tocsin.core.settings import Settings, load_settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
MARK = "<!-- From here on, `python tests/project/test_settings_page.py` writes this page. -->\n"
BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def row(name, field):
    assert field.description, f"{name} has no description"
    default = (
        ""
        if field.default_factory or field.default in (None, (), "")
        else json.dumps(field.default, default=str)
    )
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [f"`{value}`" for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
    bounds = [
        f"{word} {getattr(rule, key):g}"
        for rule in field.metadata
        for key, word in BOUNDS.items()
        if hasattr(rule, key)
    ]
    return (
        f"| `{name}` | {default and f'`{default}`'} | {', '.join(choices + bounds)} | {field.description} |"
    )


def tables(section=Settings, path=()):
    fields = section.model_fields
    inner = {name: field.default for name, field in fields.items() if isinstance(field.default, BaseModel)}
    prefix = "TOCSIN_" + "".join(f"{name.upper()}__" for name in path)
    yield f"\n## `[{'.'.join(path)}]`\n" if path else "\n## Top level\n"
    yield f"As variables, these begin with `{prefix}`.\n"
    yield "| setting | default | values | meaning |\n| --- | --- | --- | --- |"
    yield from (row(name, field) for name, field in fields.items() if name not in inner)
    for name, default in inner.items():
        yield from tables(type(default), (*path, name))


def page():
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(tables()) + "\n"


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == page(), f"Run: python {__file__}"


def test_the_pages_example_is_valid(tmp_path):
    (tmp_path / "tocsin.toml").write_text(
        re.search(r"```toml\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1], "utf-8"
    )
    assert load_settings().desk.countries == ("LY",)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
