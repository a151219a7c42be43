// A small chart of the last ten minutes.

import { h } from "./dom.js";

const [WIDTH, HEIGHT] = [320, 84];

/**
 * @param {string} title
 * @param {number[]} values Oldest first.
 * @param {{ show: (value: number) => string, unit: string, tone: string }} style
 */
export function chart(title, values, { show, unit, tone }) {
  const [latest, peak] = [values.at(-1) ?? 0, Math.max(...values)];
  const y = (/** @type {number} */ value) => (HEIGHT - (value / (peak || 1)) * (HEIGHT - 18)).toFixed(1);
  const points = values
    .map((value, index) => `${((index / (values.length - 1)) * WIDTH).toFixed(1)},${y(value)}`)
    .join(" ");
  const summary = `${title}: ${show(latest)} now, and at most ${show(peak)} in the last ten minutes`;
  return h(
    "figure.card",
    {},
    h("figcaption", {}, title),
    h("p.figure", {}, show(latest), " ", h("small", {}, unit)),
    h(
      `svg.${tone}`,
      { viewBox: `0 0 ${WIDTH} ${HEIGHT + 16}`, role: "img", "aria-label": summary },
      [18, HEIGHT].map((level) => h("line", { x1: 0, x2: WIDTH, y1: level, y2: level })),
      h("polygon", { points: `0,${HEIGHT} ${points} ${WIDTH},${HEIGHT}` }),
      h("polyline", { points }),
      h("text", { x: WIDTH, y: 12, "text-anchor": "end" }, `peak ${show(peak)}`),
      h("text", { x: 0, y: HEIGHT + 14 }, "10 min ago"),
      h("text", { x: WIDTH, y: HEIGHT + 14, "text-anchor": "end" }, "now"),
    ),
  );
}
