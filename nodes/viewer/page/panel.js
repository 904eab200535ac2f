// One node's picture: the image, its tinted map and its boxes.

import { drawBoxes } from "./boxes.js";
import { BRIGHT, copyOf } from "./dom.js";

const NAMES = { unary: "Unary", boxes: "Boxes", masks: "Masks", final: "Final" };
const FAINTEST_FIGURE = 13; // of 255: fainter than this cannot be seen, so is not counted

export class Panel {
  element = copyOf("panel");
  canvas = this.element.querySelector("canvas");
  #tint = document.createElement("canvas");

  constructor(view, captioned) {
    this.view = view;
    this.canvas.ariaLabel = NAMES[view];
    this.element.querySelector("figcaption").textContent = captioned ? NAMES[view] : "";
  }

  draw(frame, [width, height], legend, { opacity, tracks, offline }) {
    const layer = frame.views[this.view];
    Object.assign(this.element.style, { width: `${width}px`, height: `${height}px` });
    this.element.querySelector("p").textContent =
      layer === null ? "Not in this recording" : !layer && offline ? "Not received" : "";

    const pen = sized(this.canvas, width * devicePixelRatio, height * devicePixelRatio);
    pen.setTransform(this.canvas.width / width, 0, 0, this.canvas.height / height, 0, 0);
    pen.imageSmoothingEnabled = true;
    pen.drawImage(frame.image, 0, 0, width, height);
    if (!layer) return;
    if (this.view === "boxes" || this.view === "masks") {
      pen.fillStyle = `rgb(0 0 0 / ${0.7 * opacity})`; // so that the few things stand out
      pen.fillRect(0, 0, width, height);
    }
    if (layer.labels) {
      pen.globalAlpha = layer.strength ? Math.min(2 * opacity, 1) : opacity;
      pen.imageSmoothingEnabled = width < 3 * layer.columns; // a coarse grid shows as it is
      pen.drawImage(this.#tinted(layer, legend), 0, 0, width, height);
      pen.globalAlpha = 1;
    }
    if (this.view === "final" && !tracks) return;
    const scale = [width / frame.image.width, height / frame.image.height];
    const shown = layer.boxes.filter(({ label }) => legend.shows(label));
    drawBoxes(pen, shown, scale, [width, height], legend.classes);
  }

  /** What lies at x, y, each from 0 to 1: a class id if any, and a detail. */
  describe(frame, x, y) {
    const layer = frame.views[this.view];
    if (!layer) return null;
    if (!layer.labels) {
      const [across, down] = [x * frame.image.width, y * frame.image.height];
      const area = ({ box: [x1, y1, x2, y2] }) => (x2 - x1) * (y2 - y1);
      const [found] = layer.boxes
        .filter(({ box: [x1, y1, x2, y2] }) => x1 <= across && across < x2 && y1 <= down && down < y2)
        .sort((a, b) => area(a) - area(b));
      return found && { label: found.label, detail: `score ${found.score.toFixed(2)}` };
    }
    const at = Math.floor(y * layer.rows) * layer.columns + Math.floor(x * layer.columns);
    const label = layer.labels[at];
    if (layer.strength) {
      const detail = `figure ${(layer.strength[at] / 255).toFixed(2)}`;
      return layer.strength[at] >= FAINTEST_FIGURE ? { label, detail } : null;
    }
    const owner = layer.boxes[(layer.instances?.[at] ?? 0) - 1];
    return { label, detail: owner ? `track ${owner.track} · score ${owner.score.toFixed(2)}` : "" };
  }

  /** How much there is of each class id: pixels if the view has a map, or else boxes. */
  count(frame) {
    const layer = frame.views[this.view];
    if (!layer) return null;
    const { labels, strength, boxes } = layer;
    const counts = new Uint32Array(256);
    if (!labels) for (const { label } of boxes) counts[label]++;
    for (let at = 0; at < labels?.length; at++) {
      if (!strength || strength[at] >= FAINTEST_FIGURE) counts[labels[at]]++;
    }
    return { counts, pixels: labels?.length };
  }

  #tinted({ labels, strength, instances, rows, columns }, legend) {
    const image = new ImageData(columns, rows);
    const [pixels, palette] = [new Uint32Array(image.data.buffer), legend.palette(0)];
    const bright = legend.palette(BRIGHT);
    for (let at = 0; at < pixels.length; at++) pixels[at] = (strength ? bright : palette)[labels[at]];
    for (let at = 0; at < strength?.length; at++) image.data[4 * at + 3] &= strength[at];
    for (let at = 0; at < instances?.length; at++) {
      const own = instances[at];
      const inside = !own || (own === instances[at - 1] && own === instances[at + 1] &&
        own === instances[at - columns] && own === instances[at + columns]);
      if (!inside) pixels[at] = bright[labels[at]]; // outlines part objects that touch
    }
    sized(this.#tint, columns, rows).putImageData(image, 0, 0);
    return this.#tint;
  }
}

function sized(canvas, width, height) {
  [width, height] = [width, height].map((side) => Math.max(Math.round(side), 1));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return canvas.getContext("2d");
}
