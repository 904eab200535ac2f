// The classes: their colours, their shares, and which of them are shown.

import { byId, copyOf, css, fillRow, lightened } from "./dom.js";

export class Legend {
  classes = [];
  #rows = [];
  #hidden = new Set();

  constructor(changed) {
    this.changed = changed;
    byId("show-all").onclick = () => this.#hide([]);
  }

  setClasses(classes) {
    if (JSON.stringify(classes) === JSON.stringify(this.classes)) return; // it only reconnected
    this.classes = classes;
    this.#rows = classes.map(({ name, colour }, label) => {
      const row = copyOf("class");
      row.style.setProperty("--colour", css(colour));
      row.querySelector("bdi").textContent = name;
      row.onclick = ({ shiftKey: alone }) =>
        this.#hide([...classes.keys()].filter((id) => (alone ? id !== label : this.shows(id) === (id === label))));
      return row;
    });
    byId("legend").replaceChildren(...this.#rows);
    this.#hide([]);
  }

  shows(label) {
    return label < this.classes.length && !this.#hidden.has(label);
  }

  /** RGBA words by class id. Hidden classes and unlabelled pixels are clear. */
  palette(lightening) {
    const bytes = new Uint8Array(4 * 256);
    this.classes.forEach(({ colour }, label) => {
      if (this.shows(label)) bytes.set([...lightened(colour, lightening), 255], 4 * label);
    });
    return new Uint32Array(bytes.buffer);
  }

  showCounts(counted) {
    const { counts = [], pixels } = counted ?? {};
    const most = Math.max(1, ...counts.slice(0, this.classes.length));
    byId("unit").textContent = !counted ? "" : pixels ? "share of the picture" : "boxes";
    this.#rows.forEach((row, label) => {
      const count = counts[label] ?? 0;
      fillRow(row, count / most, !count ? "–" : pixels ? percent(count / pixels) : count);
    });
  }

  #hide(labels) {
    this.#hidden = new Set(labels);
    this.#rows.forEach((row, label) => row.setAttribute("aria-pressed", this.shows(label)));
    byId("show-all").hidden = !labels.length;
    this.changed();
  }
}

const percent = (share) => (share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
