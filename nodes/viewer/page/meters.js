// Rate, latency, skipped frames and each process's cost.

import { byId, copyOf, fillRow } from "./dom.js";

const CALM_MS = 400; // figures that change with every frame cannot be read
let newest, timer;

export function showRates(rates) {
  newest = rates;
  if (timer) return;
  write(rates);
  timer = setTimeout(() => {
    timer = null;
    if (newest !== rates) showRates(newest);
  }, CALM_MS);
}

function write({ fps, latency, skipped, nodes = [] }) {
  byId("fps").textContent = fps?.toFixed(fps < 100 ? 1 : 0) ?? "–";
  byId("latency").textContent = latency?.toFixed(0) ?? "–";
  byId("skipped").textContent = skipped.toLocaleString("en", { notation: skipped < 1e4 ? "standard" : "compact" });
  byId("costs").hidden = !nodes.length;
  byId("total").textContent = `${nodes.reduce((sum, { ms }) => sum + ms, 0).toFixed(1)} ms in all`;
  const most = Math.max(...nodes.map(({ ms }) => ms));
  const list = byId("nodes");
  if (list.children.length !== nodes.length) list.replaceChildren(...nodes.map(() => copyOf("node")));
  nodes.forEach(({ name, ms, mb }, place) => {
    const row = list.children[place];
    row.querySelector("bdi").textContent = name;
    row.title = mb ? `Peak memory ${mb.toFixed(0)} MB` : ""; // in a replay, nodes share a process
    row.classList.toggle("costliest", ms === most);
    fillRow(row, ms / most || 0, `${ms.toFixed(ms < 100 ? 1 : 0)} ms`);
  });
}
