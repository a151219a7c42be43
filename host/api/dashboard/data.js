// A payload or a result, however large, and whether it is text or not.

import { h } from "./dom.js";
import { number, size } from "./format.js";
import { card } from "./parts.js";

const SHOWN = 100_000;
const BLOB_KEPT_MS = 10_000;

/** @type {(contents: BlobPart, name: string) => void} */
export function save(contents, name) {
  // A blob's address has this origin, so it gets a type that no browser shows as a page.
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name.split("/").at(-1) }).click();
  // Nothing says when the browser has begun to read it.
  setTimeout(() => URL.revokeObjectURL(href), BLOB_KEPT_MS);
}

/** @type {(text: string, kind?: string) => Element} */
export const block = (text, kind = "") =>
  h(
    "div",
    {},
    h(`pre.${kind}`, { tabindex: 0 }, text.slice(0, SHOWN)),
    text.length > SHOWN && h("p.muted", {}, `These are the first ${number(SHOWN)} characters.`),
  );

/** @typedef {{ bytes: Uint8Array<ArrayBuffer>, text: string, isText: boolean }} Data */

/** @type {(text?: string | null, base64?: string) => Data | undefined} */
export function decode(text, base64) {
  if (typeof text === "string") return { bytes: new TextEncoder().encode(text), text, isText: true };
  if (!base64) return undefined;
  const bytes = Uint8Array.from(atob(base64), (it) => it.charCodeAt(0));
  return { bytes, text: new TextDecoder().decode(bytes), isText: false };
}

/** @type {(title: string, data?: Data) => Element | false} */
export function dataCard(title, data) {
  if (!data?.bytes.length) return Boolean(data) && card(title, h("p.muted", {}, "Empty."));
  const [{ bytes, text, isText }, name] = [data, title.toLowerCase()];
  const attributes = { type: "button", "data-key": `${name} ${bytes.length} ${text.slice(0, 100)}` };
  return card(
    [`${title} `, h("span.muted", {}, size(bytes.length))],
    !isText && h("p.muted", {}, "It is not UTF-8. Each byte that is no text is shown as \ufffd."),
    block(text),
    h("div", {}, h("button", { ...attributes, click: () => save(bytes, name) }, `Save the ${name}`)),
  );
}
