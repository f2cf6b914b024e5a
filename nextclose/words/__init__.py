"""What nextclose says to people, in English and Korean. Each entry of the files here is [English, Korean]."""

import tomllib
from functools import cache
from importlib.resources import files

Catalogue = dict[str, dict[str, list[str]]]


@cache
def catalogue() -> Catalogue:
    """By section and key."""
    sections: Catalogue = {}
    for file in files(__package__).iterdir():
        if file.name.endswith(".toml"):
            sections |= tomllib.loads(file.read_text("utf-8"))
    return sections
