// Text reaches the page through textContent and the canvas alone, so it stays text.

export const byId = (id) => document.getElementById(id);
export const copyOf = (template) => byId(template).content.firstElementChild.cloneNode(true);
export const css = (colour) => `rgb(${colour.join(" ")})`;

export const BRIGHT = 0.55; // how far a class's colour is lightened to stand out against its tint
export const lightened = (colour, share) => colour.map((value) => Math.round(value + share * (255 - value)));

export function fillRow(row, share, text) {
  row.style.setProperty("--share", share);
  row.querySelector(".number").textContent = text;
}

/** m:ss.cc, with hours where there are any. */
export function clock(seconds) {
  const text = new Date(Math.max(Math.round(seconds * 100), 0) * 10).toISOString().slice(14, 22);
  return seconds >= 3600 ? `${Math.floor(seconds / 3600)}:${text}` : text.replace(/^0/, "");
}
