"""From a preset and the user's settings to what each node runs."""

import copy
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ..models.folder import BUNDLED, Model
from ..nodes.graph import GRAPH
from ..nodes.stages import Choice
from ..stream.errors import InputError
from ..stream.outputs.names import is_recorded
from .remote.places import Place, find_places
from .swaps import raise_height, refuse_gpu, swap_stages

PRESETS = Path(__file__).parent / "presets"
FORMAT = 1


@dataclass(frozen=True)
class Plan:
    preset: str
    model: Model
    choices: dict[str, Choice]  # by node, in the graph's order
    places: tuple[Place, ...] = ()  # of the nodes on other hosts

    def place_of(self, node: str) -> Place | None:
        return next((place for place in self.places if node in place.nodes), None)

    def saving(self, out: Path, outputs: tuple[str, ...]) -> Self:
        """This plan, with its nodes set to make and write these outputs."""
        changes: dict[str, dict[str, Any]] = {"visualiser": {"out": str(out), "save": outputs}}
        changes["reader"] = {"record": True} if is_recorded(outputs) else {}
        if "video" in outputs:
            changes["reader"]["pictures"] = True
        if "confidence" in outputs:
            changes["crf"] = {"confidence": True}
        choices = {
            node: replace(choice, settings=choice.settings | changes.get(node, {}))
            for node, choice in self.choices.items()
        }
        return replace(self, choices=choices)


def make_plan(
    preset: str | Path = "realtime",
    model: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Plan:
    """Lay `settings`, keyed like "crf.ignore", over a preset. Each stage checks its own values."""
    (tables, keys), opened = _read(preset), Model.open(BUNDLED if model is None else model)
    settings = settings or {}
    addresses = {
        node: settings.get(f"{node}.address", tables.get(node, {}).get("address", ""))
        for node in GRAPH
    }
    refuse_gpu(settings, opened)
    swap_stages(tables, opened)
    raise_height(tables, opened)
    for node in tables.keys() & GRAPH.keys():  # another model shares no settings with the preset's
        if (wanted := settings.get(f"{node}.model")) and wanted != choose(node, tables).model:
            tables[node] = {}
    assign(tables, settings)
    choices = {node: choose(node, tables) for node in GRAPH}
    return Plan(str(preset), opened, choices, find_places(addresses, keys))


def assign(tables: dict[str, Any], settings: Mapping[str, Any]) -> None:
    """Lay `settings` over the nodes' tables."""
    for name, value in settings.items():
        _assign(tables, name, value)
    for node in tables:
        if node not in GRAPH:
            raise InputError(f"no node {node!r}: choose from {', '.join(GRAPH)}")
    if tables.get("visualiser", {}).keys() & {"out", "save"}:  # they would bypass all checks
        raise InputError("choose outputs with --out and --save, not with visualiser settings")


def read_preset(preset: str | Path) -> dict[str, Any]:
    """The nodes' tables."""
    return _read(preset)[0]


def _read(preset: str | Path) -> tuple[dict[str, Any], Path | None]:
    """The nodes' tables, and the folder of the keys."""
    bundled = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = bundled.get(str(preset), Path(preset))
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError as error:
        names = ", ".join(bundled)
        raise InputError(f"no preset {preset}: choose from {names} or a TOML file") from error
    except OSError as error:
        raise InputError(f"cannot read the preset {preset}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"the preset {preset} is not TOML: {error}") from error
    if (version := tables.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"the preset {preset} has format {version!r}; this version reads {FORMAT}")
    if not isinstance(keys := tables.pop("keys", ""), str) or "\0" in keys:
        raise InputError(f'in the preset {preset}, keys must name a folder, as in keys = "keys"')
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"in the preset {preset}, {key} must be under a node, such as [crf]")
        if "keys" in table:
            raise InputError(f"in the preset {preset}, keys must be at the top, above [{key}]")
    return tables, path.parent / os.path.expanduser(keys) if keys else None  # noqa: PTH111


def _assign(tables: dict[str, Any], name: str, value: Any) -> None:
    *owners, key = name.split(".")
    if not owners or not key:
        raise InputError(f"a setting is named node.key, not {name!r}")
    for owner in owners:
        tables = tables.setdefault(owner, {})
        if not isinstance(tables, dict):
            raise InputError(f"bad setting {name}: {owner} is a single value")
    tables[key] = copy.deepcopy(value)


def choose(node: str, tables: dict[str, Any]) -> Choice:
    models, table = list(GRAPH[node].models), dict(tables.get(node, {}))
    model = table.pop("model", models[0])
    table.pop("address", None)  # where it runs is no setting of its stage
    if model not in models:
        raise InputError(f"no {node}.model {model!r}: choose from {', '.join(models)}")
    return Choice(node, model, table)
