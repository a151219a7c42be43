// Says how an action has ended. Good news goes by itself, and an error stays until it is dismissed.

import { h } from "./dom.js";
import { withCode } from "./parts.js";

const NOTICE_MS = 5000;

const [notice, errors] = ["#notice", "#errors"].map((id) => /** @type {HTMLElement} */ (document.querySelector(id)));
let noticeEnd = 0;

/** Has the page drawn again. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** @param {string} text */
export function tell(text) {
  notice?.replaceChildren(text);
  clearTimeout(noticeEnd);
  noticeEnd = window.setTimeout(() => notice?.replaceChildren(), NOTICE_MS);
}

/** @type {(subject: string, error: unknown) => void} */
export function tellError(subject, error) {
  const text = withCode(`${subject}: ${error instanceof Error ? error.message : error}`);
  const dismiss = h("button", { type: "button", click: () => box.remove() }, "Dismiss");
  const box = h("div.card", {}, h("p", { role: "alert" }, text), dismiss);
  notice?.replaceChildren();
  errors?.append(box);
}
