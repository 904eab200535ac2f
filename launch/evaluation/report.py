"""An evaluation as one HTML page, which needs no script and no other file."""

import html
from base64 import b64encode
from pathlib import Path

import numpy as np

from ...models.datasets.metrics import Scores
from ...models.labelclass import LabelClass
from .worst import WRONG, Case

MARK = '<!doctype html>\n<meta name="generator" content="scenelabel eval">\n'
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
ROOMY = 24  # the most columns whose cells have room for figures
FAINT = 0.5  # percent: a smaller cell of the matrix stays blank
IN_LEGEND = 14  # a frame's largest classes
UNLABELLED = LabelClass("unlabelled", (0, 0, 0))


def page(
    title: str,
    facts: dict[str, str],
    classes: list[LabelClass],
    frames: int,
    scores: Scores,
    cases: list[Case],
) -> str:
    labels = [*classes, UNLABELLED]  # as the confusion's columns
    headline = {
        "Mean IoU": f"{scores.miou:.2f}",
        "Global accuracy": f"{scores.accuracy:.2f}",
        "Mean recall": f"{scores.mean_recall:.2f}",
        "Frames": f"{frames:,}",
    }
    return f"""{MARK}<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{html.escape(title)}: scenelabel report</title>
<style>{Path(__file__).with_suffix(".css").read_text("utf-8")}</style>
<main>
<h1>{html.escape(title)}</h1>
<dl id="facts">{_terms(facts)}</dl>
<dl id="headline">{_terms(headline)}</dl>
<h2>Classes</h2>
<p>All scores are percentages of pixels. Void pixels are not scored.{_absent(classes, scores)}</p>
<div class="card">{_class_table(labels, scores)}</div>
<h2>Confusion</h2>
<p>Each row is a true class, and shows where its pixels went, in percent. Blue is right and orange
is wrong. Point at a cell for its figure.</p>
<div class="card">{_matrix(labels, scores.confusion)}</div>
<h2>Worst frames</h2>
<p>Those with the largest share of wrong pixels.
{_chip(LabelClass("wrong", WRONG))} {_chip(LabelClass("void or unlabelled", (0, 0, 0)))}</p>
{"".join(_case(case, labels) for case in cases)}
</main>
"""


def _terms(terms: dict[str, str]) -> str:
    return "".join(
        f"<div><dt>{html.escape(term)}</dt><dd>{html.escape(value)}</dd></div>"
        for term, value in terms.items()
    )


def _chip(label: LabelClass) -> str:
    name, colour = html.escape(label.name), bytes(label.colour).hex()
    swatch = f'<i style="background:#{colour}"></i>'
    return f'<span class="chip" title="{name}">{swatch}<bdi>{name}</bdi></span>'


def _absent(classes: list[LabelClass], scores: Scores) -> str:
    names = [html.escape(label.name) for label in classes if label.name not in scores.iou]
    listed = ", ".join(f"<bdi>{name}</bdi>" for name in names)
    return f" Not in the truth, and so left out of the means: {listed}." if names else ""


def _class_table(labels: list[LabelClass], scores: Scores) -> str:
    counts, rows = scores.confusion, []
    for true in np.flatnonzero(counts.sum(axis=1)).tolist():
        row, name, claimed = counts[true], labels[true].name, counts[:, true].sum()
        others = np.where(np.arange(len(row)) == true, 0, row)
        rival = f"{_chip(labels[others.argmax()])} ({100 * others.max() / row.sum():.1f})"
        precision = f"{100 * row[true] / claimed:.1f}" if claimed else ""
        rows.append(
            f"<tr><th>{_chip(labels[true])}<td><b>{scores.iou[name]:.1f}</b>"
            f'<td class="bar"><div><div style="width:{scores.iou[name]:.1f}%"></div></div>'
            f"<td>{scores.recall[name]:.1f}<td>{precision}<td>{100 * row.sum() / counts.sum():.2f}"
            f'<td class="rival">{rival if others.any() else ""}\n'
        )
    return (
        '<table id="classes"><thead><tr><th>Class<td>IoU<td><td>Recall<td>Precision'
        f'<td>Share of truth<td class="rival">Most often taken for<tbody>{"".join(rows)}</table>'
    )


def _matrix(labels: list[LabelClass], counts: np.ndarray) -> str:
    actual = counts.sum(axis=1)
    columns = np.flatnonzero(counts.sum(axis=0) + np.append(actual, 0)).tolist()
    roomy, rows = len(columns) <= ROOMY, []
    for true in np.flatnonzero(actual).tolist():
        rows.append(f"\n<tr><th>{_chip(labels[true])}")
        for ours in columns:
            if (share := 100 * counts[true, ours] / actual[true]) < FAINT:
                rows.append("<td>")
                continue
            tip = html.escape(f"{labels[true].name} → {labels[ours].name}: {share:.1f}%")
            rows.append(  # the root lets small mistakes show
                f'<td class="{"hit" if ours == true else "miss"}" title="{tip}" '
                f'style="--share:{10 * share**0.5:.0f}%">{f"{share:.1f}" if roomy else ""}'
            )
    heads = "".join(f"<th>{_chip(labels[ours])}" for ours in columns)
    return (
        f'<table id="matrix" class="{"roomy" if roomy else "tight"}">'
        f"<thead><tr><td>truth ↓ ours →{heads}<tbody>{''.join(rows)}</table>"
    )


def _case(case: Case, labels: list[LabelClass]) -> str:
    classes = labels[:-1]
    mistakes = "".join(
        f"<li>{_chip(labels[true])} → {_chip(labels[min(ours, len(classes))])} {share:.1f}%"
        for true, ours, share in case.mistakes
    )
    figures = "".join(
        f'<figure><img alt="{caption}" src="data:image/{kind};base64,{b64encode(data).decode()}">'
        f"<figcaption>{caption}</figcaption></figure>"
        for caption, (kind, data) in case.pictures(classes).items()
    )
    areas = np.bincount(np.append(case.truth, case.labels), minlength=256)[: len(classes)]
    shown = sorted(index for index in np.argsort(-areas)[:IN_LEGEND].tolist() if areas[index])
    height, width = case.truth.shape
    return (
        f'<article class="card{" wide" * (width > 2 * height)}"><header>'
        f"<h3>{html.escape(case.item.name)}</h3><b>{case.wrong:.1f}% wrong</b><ul>{mistakes}</ul>"
        f'</header><div class="pictures">{figures}</div>'
        f"<footer>{''.join(_chip(labels[index]) for index in shown)}</footer></article>\n"
    )
