"""Hydra's config groups: those that ship, and those in a user's own folder."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from bench.errors import BadInput
from bench.plan.nearest import unknown
from bench.plan.paths import is_folder, typed_path

GROUPS = ("study", "problem", "parallel")
_SHIPPED = Path(str(resources.files("bench.conf")))
_SUMMARY = re.compile(r"^(?:description:|#(?! @package)) *(.+)", re.MULTILINE)


class Groups:
    """Composes each choice of groups once, since that costs a hundred times more than changing a value."""

    def __init__(self, config_dir: str | Path | None = None) -> None:
        # Hydra's `compose` keeps global state, which a caller's own Hydra app may hold, and ranks a user's folder last.
        search_path = create_config_search_path("pkg://bench.conf")
        self._folders = [_SHIPPED]
        if config_dir is not None:
            folder = typed_path(config_dir).absolute()
            if not any(is_folder(folder / group) for group in GROUPS):
                raise BadInput(f"The config folder {config_dir} must exist and hold a study/ or problem/ folder.")
            if (folder / "config.yaml").exists() and not folder.samefile(_SHIPPED):
                raise BadInput(f"{folder / 'config.yaml'} would hide the shipped defaults. Make it a preset in study/.")
            search_path.prepend("user", f"file://{folder}")
            self._folders.append(folder)
        self._loader = ConfigLoaderImpl(search_path)
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def options(self, group: str) -> list[str]:
        return self._loader.repository.get_group_options(group)

    def summaries(self, group: str) -> list[tuple[str, str]]:
        """Each option with its `description` or opening comment. Nothing is composed, so none can fail."""
        files = {path.stem: path for folder in self._folders for path in (folder / group).glob("*.yaml")}
        found = {name: _SUMMARY.search(path.read_text("utf-8", "replace")) for name, path in sorted(files.items())}
        return [(name, match[1].strip("'\" ") if match else "") for name, match in found.items()]

    def compose(self, **choices: str | None) -> Mapping[str, Any]:
        """The values under these choices, by dotted key. A group's own name holds the option that was used."""
        overrides = tuple(f"{group}='{option}'" for group, option in sorted(choices.items()) if option is not None)
        if overrides not in self._composed:
            for group, option in choices.items():
                if option is not None and option not in self.options(group):
                    raise unknown(group, option, self.options(group), _advice(group, option))
            self._composed[overrides] = self._load(overrides)
        return self._composed[overrides]

    def _load(self, overrides: tuple[str, ...]) -> dict[str, Any]:
        try:
            # The steps of `load_configuration`, without Hydra's own settings, which take most of its time.
            files = CachingConfigRepository(self._loader.repository)
            parsed = OverridesParser.create().parse_overrides(list(overrides))
            found = create_defaults_list(files, "config", parsed, prepend_hydra=False, skip_missing=False)
            config = self._loader._compose_config_from_defaults_list(found.defaults, files)
            config.pop("hydra", None)
            values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except (HydraException, OmegaConfBaseException, YAMLError, OSError, ValueError) as error:
            reason = " ".join(str(error.__cause__ or error).partition("Config search path")[0].split())
            raise BadInput(f"Cannot compose {' '.join(overrides) or 'the defaults'}: {reason}") from None
        chosen = {group: found.overrides.known_choices.get(group) for group in GROUPS}
        flat = dict(_flatten(cast("dict[str, Any]", values)))
        for group, sign in (("study", "study."), ("problem", "problem.problem.")):
            if any(key.startswith(sign) for key in flat):
                raise BadInput(f"{group}/{chosen[group]}.yaml must start with the line `# @package _global_`.")
        for group in flat.keys() & GROUPS:
            choice = f"- override /{group}: {flat[group]}"
            raise BadInput(f"In a YAML file, choose the {group} with `{choice}` under `defaults:`.")
        return flat | chosen


def groups_in(config_dir: str | Path | None) -> Groups:
    """A user's files are read anew for each study, since they may have been edited. Those that ship are read once."""
    return _shipped() if config_dir is None else Groups(config_dir)


@cache
def _shipped() -> Groups:
    return Groups()


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _advice(group: str, option: str) -> str:
    return f"For a data file, type problem=file problem.path={option}" if group == "problem" and "." in option else ""
