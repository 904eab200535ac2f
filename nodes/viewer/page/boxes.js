// Boxes, each tagged with its track or else its score.

import { BRIGHT, css, lightened } from "./dom.js";

export function drawBoxes(pen, boxes, scale, [roomAcross, roomDown], classes) {
  const size = roomAcross < 600 ? 10 : 12;
  const measure = (text) => Math.ceil(pen.measureText(text).width) + 8;
  pen.font = `600 ${size}px Inter, system-ui, sans-serif`;
  pen.lineWidth = size / 6;
  const tags = [];
  // Older tracks choose first, so that tags keep their places from frame to frame.
  for (const { box, label, score, track } of boxes.toSorted((a, b) => a.track - b.track)) {
    const [x1, y1, x2, y2] = box.map((edge, index) => Math.round(edge * scale[index % 2]));
    const colour = (pen.strokeStyle = css(lightened(classes[label].colour, BRIGHT)));
    pen.strokeRect(x1, y1, x2 - x1, y2 - y1);

    const brief = String(track ?? score.toFixed(2));
    const full = `${classes[label].name} ${brief}`;
    const text = measure(full) <= x2 - x1 ? full : brief;
    const [width, height] = [measure(text), size + 4];
    const left = Math.max(Math.min(x1 - 1, roomAcross - width), 0);
    // A half-covered number would read as another, so a tag with no free place is left out.
    const place = [y1 - height, y2, y1 - 2 * height - 1, y2 + height + 1]
      .map((top) => ({ left, top: Math.max(Math.min(top, roomDown - height), 0), width, height }))
      .find((place) => !tags.some((tag) => overlap(tag, place)));
    if (place) tags.push({ ...place, text, colour });
  }
  for (const { left, top, width, height, text, colour } of tags) {
    pen.fillStyle = colour;
    pen.fillRect(left, top, width, height);
    pen.fillStyle = "#06080b";
    pen.fillText(text, left + 4, top + size);
  }
}

const overlap = (a, b) =>
  a.left <= b.left + b.width && b.left <= a.left + a.width && Math.abs(a.top - b.top) < a.height;
