// Long lists: a field that narrows one by name, and its pages.

import { h } from "./dom.js";
import { number } from "./format.js";
import { refresh } from "./notices.js";
import { address, link } from "./parts.js";

/** @typedef {import("./parts.js").View} View */

const TYPING_MS = 150;

let typingEnd = 0;

/** @type {(query: import("./api.js").Query) => string} */
export const samePage = (query) => address(/^#\/(\w*)/.exec(location.hash)?.[1] ?? "", query);

/**
 * The items that the address asks for, with what goes above and below them.
 * @template T
 * @param {View} view
 * @param {T[]} items
 * @param {{ nameOf: (item: T) => string, size?: number }} options
 */
export function paged({ query }, items, { nameOf, size = 100 }) {
  const part = (query.name ?? "").trim().toLowerCase();
  const found = items.filter((item) => nameOf(item).toLowerCase().includes(part));
  const last = Math.max(Math.ceil(found.length / size), 1);
  const page = Math.min(Math.max(Math.trunc(Number(query.page)) || 1, 1), last);
  const pages = h(
    "nav",
    { "aria-label": "More" },
    page > 1 && link(samePage({ ...query, page: page - 1 }), "Previous"),
    h("span.muted", {}, `Page ${number(page)} of ${number(last)}`),
    page < last && link(samePage({ ...query, page: page + 1 }), "Next"),
  );
  return {
    field: nameField(query),
    shown: found.slice((page - 1) * size, page * size),
    pages: last > 1 && pages,
    noMatch: items.length > 0 && `None has "${part}" in its name.`,
  };
}

/** @param {Record<string, string>} query */
function nameField(query) {
  const input = (/** @type {Event} */ event) => {
    const name = /** @type {HTMLInputElement} */ (event.target).value;
    clearTimeout(typingEnd);
    typingEnd = window.setTimeout(() => {
      history.replaceState(history.state, "", samePage({ ...query, name, page: null }));
      refresh();
    }, TYPING_MS);
  };
  const field = h("input", { type: "search", "aria-label": "Part of a name", placeholder: "Part of a name", input });
  // As an attribute it would have each update replace the field.
  return Object.assign(field, { value: query.name ?? "" });
}
