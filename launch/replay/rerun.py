"""Which nodes a replay runs again, and with which settings."""

import copy
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ...models.folder import Manifest, Model
from ...models.labelclass import LabelClass
from ...nodes.graph import GRAPH, NODES
from ...nodes.offered import free_text_fields
from ...nodes.stages import Choice
from ...stream.errors import InputError
from ...stream.outputs.resume import fingerprint
from ...stream.recording.errors import printable
from ...stream.recording.reader import Recording
from ..plan import Plan, assign, choose, read_preset
from ..swaps import refuse_gpu, swap_stages

READER, *MODELS, VISUALISER = NODES
# --save decides these, and no result depends on them.
FOR_OUTPUTS = {"pictures", "record", "confidence"}


def plan_replay(
    recording: Recording,
    first: str | None = None,
    preset: str | None = None,
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    outputs: tuple[str, ...] = (),
) -> Plan:
    """A plan of the reader, the nodes from `first` on, and the visualiser.

    By default `first` is the earliest node that the preset, the model or the settings change.
    """
    settings = settings or {}
    recorded = {node: _recorded(recording, node) for node in NODES}
    tables = read_preset(preset) if preset else copy.deepcopy(recorded)
    untrusted = set() if preset else {READER, *MODELS}
    given = Model.open(model) if model else None
    if given:
        refuse_gpu(settings, given)
        swap_stages(tables, given)
    for node in NODES:  # another model shares no settings with this one
        had = tables.get(node, {}).get("model", next(iter(GRAPH[node].models)))
        if settings.get(f"{node}.model", had) != had:
            tables[node] = {}
            untrusted.discard(node)
    if "crf.fitted" in settings and not preset:
        from ...models.crf.labelling import Weights

        for name in Weights.__struct_fields__:  # the recorded ones would override the fitted ones
            tables["crf"].pop(name, None)
    assign(tables, settings)

    changes = {name.partition(".")[0]: f"setting {name}" for name in settings}
    if preset:
        differing = [
            node for node in NODES[:-1] if _differs(choose(node, tables), recorded[node], given)
        ]
        changes = dict.fromkeys(differing, f"--preset {preset}") | changes
    if model:
        changes.setdefault(MODELS[0] if first in (None, VISUALISER) else first, "--model")
    nodes = _rerun_nodes(recording, first, changes, outputs)

    choices, chosen = {}, _model(recording, given, nodes)
    for node in (READER, *nodes, VISUALISER):
        if node in untrusted:
            _drop_unknown(node, tables, settings)
        choices[node] = choose(node, tables)
        if node in untrusted:
            _refuse_text(choices[node], settings, chosen)
    title = preset or printable(recording.header.settings.get("preset", ""))
    return Plan(title, chosen, choices)


def _rerun_nodes(
    recording: Recording, first: str | None, changes: dict[str, str], outputs: tuple[str, ...]
) -> list[str]:
    """The models that must run. Every change must reach one of them."""
    starts = [first] if first else [VISUALISER, *changes]
    scene = recording.messages(recording.first, ["scene"])["scene"]
    if "confidence" in outputs and scene.confidence is None:
        starts.append(MODELS[-1])
    place = min(map(NODES.index, starts))
    if not recording.header.upstream and (1 < place < len(NODES) - 1 or "messages" in outputs):
        place = min(place, 1)
        _note("The recording was made without --save messages, so every model runs again.")
    for node, change in changes.items():
        if NODES.index(node) < place:
            raise InputError(f"{change} has no effect from {first} on: use --from {node}")
    return NODES[max(place, 1) : -1]


def _recorded(recording: Recording, node: str) -> dict[str, Any]:
    table = recording.header.settings.get(node, {})
    if not isinstance(table, dict):
        raise InputError(f"{recording.path} is damaged: the settings of {node} are not a table")
    return {} if node == VISUALISER else {k: v for k, v in table.items() if k not in FOR_OUTPUTS}


def _in_full(choice: Choice) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(choice.load()[1], enc_hook=os.fspath))


def _differs(choice: Choice, recorded: dict[str, Any], model: Model | None) -> bool:
    wanted = {"model": choice.model} | _in_full(choice)
    if wanted.get("fitted", "none") != "none":  # a recording has the weights that these stand for
        from ...models.crf.fitted import FILE, load_fitted

        fitted = load_fitted((model or Model.open()).file(FILE), wanted["fitted"])
        wanted |= {k: v for k, v in msgspec.structs.asdict(fitted).items() if wanted[k] is None}
    return any(recorded.get(key) != wanted[key] for key in wanted.keys() - FOR_OUTPUTS)


def _drop_unknown(node: str, tables: dict[str, Any], given: Mapping[str, Any]) -> None:
    """Another release may have had other settings."""
    table = tables[node]
    known = {"model", *_in_full(Choice(node, choose(node, tables).model, {}))}
    for key in sorted(table.keys() - known):
        if f"{node}.{key}" not in given:
            _note(f"This version has no {node}.{printable(key)}, which the recording sets.")
            del table[key]


def _refuse_text(choice: Choice, given: Mapping[str, Any], model: Model) -> None:
    """Free text, even a default, can name a file or a download. Only the user may choose those."""
    values, parts = _in_full(choice), [path.name for path in model.folder.glob("*.npz")]
    for field in free_text_fields(choice):
        name, value = f"{choice.node}.{field.name}", values[field.name]
        listed = str(field.default).endswith(".npz") and value in parts  # one of the model's files
        if value is not None and not listed and name not in given:
            raise InputError(
                f"the recorded run had {name}={printable(value)}, and a recording may not choose "
                f"what is read: confirm it with --set {name}=..., or use --preset"
            )


def _model(recording: Recording, given: Model | None, nodes: list[str]) -> Model:
    header = recording.header
    classes = [LabelClass(label.name, label.colour, label.thing) for label in header.classes]
    if not nodes:
        return Model(Path(), Manifest(1, classes, {}))
    model = given or Model.open()
    if not given and fingerprint(model.folder) != header.fingerprint:
        if header.model.get("bundled") is not True:
            was = printable(header.model.get("folder"))
            raise InputError(f"the recorded run used the model in {was}: give it with --model")
        _note("The bundled model has changed since the recording, so the results may differ.")
    meanings = [[(one.name, one.thing) for one in side] for side in (classes, model.classes)]
    if nodes != MODELS and meanings[0] != meanings[1]:
        raise InputError(f"the model has other classes than the recording: use --from {MODELS[0]}")
    return model


def _note(text: str) -> None:
    print(text, file=sys.stderr)
