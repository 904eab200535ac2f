// Keeps the newest frame, and draws it again whenever it or a setting changes.

import { byId, clock, css } from "./dom.js";
import { Legend } from "./legend.js";
import { Link } from "./link.js";
import { showRates } from "./meters.js";
import { Panel } from "./panel.js";
import { Transport } from "./transport.js";

const ABOUT = {
  unary: "The likeliest class at each place, before any smoothing",
  boxes: "The detector's scored boxes, before the CRF keeps or drops them",
  masks: "The segmenter's top-down masks: brighter is likelier to be the object",
  final: "The CRF's labels, and the objects that it kept",
  all: "Each node's result for the same frame",
};
const STATES = {
  running: "Running", paused: "Paused", waiting: "Waiting for frames", lost: "Disconnected",
  finished: "Finished", stopped: "Stopped", failed: "Run failed",
};
const GAP = 6; // between panels, as in style.css
const PATIENCE_MS = 3000;

let frame = null;
let panels = [];
let pointer = null;
let offline = null; // why: one of the last four STATES
let arrived = -Infinity;
let drawing = false;

byId("logo").src = byId("icon").href;

const stage = byId("stage");
const link = new Link(hear);
const legend = new Legend(redraw);
const transport = new Transport((type, fields) => link.send(type, fields));
const want = () => link.send("want", { views: panels.map(({ view }) => view) });

function hear(news) {
  if (news.classes) {
    offline = null;
    transport.setState(null); // this may be another run than the one that was lost
    legend.setClasses(news.classes);
    byId("title").textContent = news.title;
    document.title = news.title ? `${news.title} · scenelabel` : "scenelabel";
    want();
  }
  if (news.transport) transport.setState(news.transport);
  if (news.ended || news.lost) offline = news.ended ?? "lost";
  if (news.frame) {
    frame?.image.close();
    [frame, arrived] = [news.frame, performance.now()];
    transport.setTime(frame.time);
    showRates(frame.rates);
    requestAnimationFrame(want); // which a hidden tab never gets to
  }
  showState();
  redraw();
}

function showState() {
  const flowing = performance.now() - arrived < PATIENCE_MS;
  const state = offline ?? (transport.state?.paused ? "paused" : flowing ? "running" : "waiting");
  if (byId("status").textContent !== STATES[state]) byId("status").textContent = STATES[state];
  byId("status").dataset.state = state;
  byId("transport").disabled = Boolean(offline);
  byId("notice").textContent =
    offline === "lost" ? "The connection was lost. Trying again…"
    : frame ? ""
    : offline ? "The run ended before its first frame"
    : "Waiting for the first frame";
}

function redraw() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    byId("opacity-text").textContent = `${byId("opacity").value}%`;
    if (frame) draw();
  });
}

function draw() {
  const aspect = frame.width / frame.height;
  stage.style.setProperty("--aspect", aspect);
  const { columns, size } = largestLayout(panels.length, aspect);
  stage.style.gridTemplateColumns = `repeat(${columns}, auto)`;
  const look = { opacity: byId("opacity").value / 100, tracks: byId("tracks").checked, offline };
  for (const panel of panels) panel.draw(frame, size, legend, look);
  legend.showCounts(panels.at(-1).count(frame));
  const which = Number(frame.name) === frame.number ? `frame ${frame.number}` : frame.name;
  byId("place").textContent = `${which} · ${clock(frame.time)} · ${frame.width}×${frame.height}`;
  showPointer();
}

function largestLayout(count, aspect) {
  const layouts = [1, 2, 4].filter((columns) => columns <= count).map((columns) => {
    const room = (length, cells) => (length + GAP) / cells - GAP;
    const width = Math.min(room(stage.clientWidth, columns), room(stage.clientHeight, count / columns) * aspect);
    return { columns, size: [width, width / aspect].map((side) => Math.max(Math.floor(side), 1)) };
  });
  return layouts.sort((a, b) => b.size[0] - a.size[0])[0];
}

function showPointer() {
  const tip = byId("pointer");
  const found = frame && pointer && panels.map((panel) => {
    const { left, top, width, height } = panel.canvas.getBoundingClientRect();
    const place = [(pointer.x - left) / width, (pointer.y - top) / height];
    return place.every((share) => share >= 0 && share < 1) && panel.describe(frame, ...place);
  }).find(Boolean);
  tip.hidden = !found;
  if (!found) return;
  const { name, colour } = legend.classes[found.label] ?? { name: "unlabelled", colour: [0, 0, 0] };
  tip.style.setProperty("--colour", css(colour));
  tip.querySelector("bdi").textContent = name;
  Object.assign(tip.querySelector("span"), { textContent: found.detail, hidden: !found.detail });
  tip.style.left = `${Math.min(pointer.x + 14, document.body.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${pointer.y + 18}px`;
}

function chooseViews() {
  const views = document.querySelector("#views :checked").value.split(" ");
  for (const panel of panels) panel.element.remove();
  panels = views.map((view) => new Panel(view, views.length > 1));
  stage.append(...panels.map(({ element }) => element));
  byId("about").textContent = ABOUT[views.length > 1 ? "all" : views[0]];
  want();
  redraw();
}

function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.id === "speed") return;
  // Someone who tabbed to a control means that control.
  if (tabbed && target.matches(key === " " ? "button, [type=checkbox]" : "#tools input") && /^( |Arrow)/.test(key)) return;
  const choice = /^[1-5]$/.test(key) && document.querySelectorAll("#views input")[key - 1];
  if (choice) choice.click();
  else if (transport.press(key, event.shiftKey)) event.preventDefault();
}

let tabbed = false;
addEventListener("keydown", (event) => (event.key === "Tab" ? (tabbed = true) : press(event)));
addEventListener("pointerdown", () => (tabbed = false));
byId("views").onchange = chooseViews;
byId("opacity").oninput = byId("tracks").onchange = redraw;
stage.onpointermove = stage.onpointerdown = stage.onpointerleave = ({ type, clientX: x, clientY: y }) => {
  pointer = type === "pointerleave" ? null : { x, y };
  showPointer();
};
new ResizeObserver(redraw).observe(stage);
setInterval(showState, 1000);
chooseViews();
