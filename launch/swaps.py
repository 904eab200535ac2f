"""Changing the nodes' tables, of a preset or a recording, to suit the user's own network."""

from collections.abc import Mapping
from typing import Any

from ..models.folder import OWN_STAGES, Model
from ..stream.errors import InputError
from ..stream.messages import LARGEST_SIDE, WORKING_SIDE

WEIGHTLESS = ("coco", "grabcut")  # stages that suit any model


def swap_stages(tables: dict[str, Any], model: Model) -> None:
    """Put in the stages that `model` needs, or take out those that only an own network does."""
    if not model.card and tables.get("unary", {}).get("model") == OWN_STAGES["unary"]:
        for node, name in OWN_STAGES.items():
            if tables.get(node, {}).get("model") == name:
                tables[node] = {}
    for node, name in model.stages.items():
        if tables.setdefault(node, {}).setdefault("model", name) not in (name, *WEIGHTLESS):
            tables[node] = {"model": name}


def raise_height(tables: dict[str, Any], model: Model) -> None:
    """A network that takes a large image must not be given a small one enlarged."""
    if (height := model.network_height()) > WORKING_SIDE:
        tables.setdefault("reader", {}).setdefault("height", min(height, LARGEST_SIDE))


def refuse_gpu(settings: Mapping[str, Any], model: Model) -> None:
    if model.card and settings.get("unary.device") == "cuda":
        raise InputError(f"{model.card.file} runs on ONNX Runtime's CPU build: drop --device cuda")
