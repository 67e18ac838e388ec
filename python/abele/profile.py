"""Profiles: where memory and time go, on a modelled IPU and on this host."""

from __future__ import annotations

import html
import json
import os
from typing import Any

from ._native import FilePath, Pointer, c, constant, ffi, lib, owned_text


class Profile:
    """Printed, it gives the findings. In a notebook it shows the whole report."""

    def __init__(self, profile: Pointer) -> None:
        self._profile = ffi.gc(profile, lib.abele_profile_destroy)

    @staticmethod
    def load(path: FilePath) -> Profile:
        """Reads a profile, a folder that holds one, or a saved executable."""
        return Profile(c.profile_load(os.fsencode(path)))

    def save(self, path: FilePath) -> None:
        """Writes the report if the name ends in .html, and otherwise the JSON that `load` reads."""
        kind = "PROFILE_PAGE" if os.fspath(path).endswith(".html") else "PROFILE_JSON"
        c.profile_save(self._profile, constant(kind), os.fsencode(path))

    def _render(self, kind: str) -> str:
        return owned_text(c.profile_render(self._profile, constant(kind)))

    def to_dict(self) -> dict[str, Any]:
        """The members that docs/profile-format.md lists."""
        return dict(json.loads(self._render("PROFILE_JSON")))

    def diff(self, after: Profile) -> str:
        return owned_text(c.profile_diff(self._profile, after._profile, constant("PROFILE_TEXT")))

    def __str__(self) -> str:
        return self._render("PROFILE_TEXT")

    def _repr_html_(self) -> str:
        # The frame keeps the report's styles to itself. Without the base, its links would load the notebook.
        page = self._render("PROFILE_PAGE").replace("<meta", '<base href="about:srcdoc"><meta', 1)
        return (f'<iframe title="Abele report" srcdoc="{html.escape(page)}" '
                'style="width: 100%; height: 45em; border: 0"></iframe>')
