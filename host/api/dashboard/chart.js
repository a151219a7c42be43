// Small charts of what jobs have done lately.

import { h } from "./dom.js";
import { duration, number } from "./format.js";

const [WIDTH, HEIGHT] = [320, 84];

/**
 * @param {{ step_ms: number, slots: { done: number, attempts: number, failures: number, waited_ms: number }[] }} activity
 * @param {string} period How long it goes back.
 */
export function charts({ step_ms, slots }, period) {
  // The last slot is not over, and would always look like a drop.
  const [whole, seconds] = [slots.slice(0, -1), step_ms / 1000];
  return h(
    "div.grid",
    {},
    chart(
      "Throughput",
      whole.map((it) => it.done / seconds),
      { show: number, unit: "jobs a second", tone: "good", period },
    ),
    chart(
      "Waiting time",
      whole.map((it) => it.waited_ms / (it.attempts || 1)),
      { show: duration, unit: "on average", tone: "wait", period },
    ),
    chart(
      "Failed attempts",
      whole.map((it) => it.failures / seconds),
      { show: number, unit: "a second", tone: "bad", period },
    ),
  );
}

/**
 * @param {string} title
 * @param {number[]} values Oldest first.
 * @param {{ show: (value: number) => string, unit: string, tone: string, period: string }} style
 */
function chart(title, values, { show, unit, tone, period }) {
  const [latest, peak] = [values.at(-1) ?? 0, Math.max(...values)];
  const y = (/** @type {number} */ value) => (HEIGHT - (value / (peak || 1)) * (HEIGHT - 18)).toFixed(1);
  const points = values
    .map((value, index) => `${((index / (values.length - 1)) * WIDTH).toFixed(1)},${y(value)}`)
    .join(" ");
  const summary = `${title}: ${show(latest)} now, and at most ${show(peak)} within ${period}`;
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
      h("text", { x: 0, y: HEIGHT + 14 }, `${period} ago`),
      h("text", { x: WIDTH, y: HEIGHT + 14, "text-anchor": "end" }, "now"),
    ),
  );
}
