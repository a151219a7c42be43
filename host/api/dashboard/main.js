// Shows the page that the address names, and keeps it up to date.

import { releaseButtons } from "./actions.js";
import { call, Refusal, token, unreachable } from "./api.js";
import { h, update } from "./dom.js";
import { header, signIn } from "./frame.js";
import { editor } from "./pages/editor.js";
import { job } from "./pages/job.js";
import { abandoned, connections, daemons, schedules, tenants } from "./pages/lists.js";
import { overview } from "./pages/overview.js";
import { queue } from "./pages/queue.js";
import { sentence } from "./parts.js";

const REFRESH_MS = 2000;

/** @type {Map<string, (view: import("./parts.js").View) => Promise<import("./dom.js").Child[]>>} */
const PAGES = new Map(Object.entries({ queue, job, abandoned, schedules, connections, editor, tenants, daemons }));

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const [top, main, partial] = [find("header"), find("main"), find("#partial")];

// An answer that comes after a later one has been asked for is dropped.
let [latest, nextRefresh, isNewPage] = [0, 0, true];

// The query lasts as long as the address, so that a page can note in it what it has chosen.
let [hash, query] = ["", {}];

/** @type {Record<string, any>} */
let memory = {};

async function show() {
  const [mine, readAt] = [++latest, performance.now()];
  clearTimeout(nextRefresh);
  if (!token.get()) return showSignIn("");
  const [, page = "", search = ""] = /^#\/(\w*)(.*)/.exec(location.hash) ?? [];
  if (hash !== location.hash) [hash, query] = [location.hash, Object.fromEntries(new URLSearchParams(search))];
  unreachable.clear();
  try {
    const view = { query, memory, me: await call("GET", ["me"]) };
    if (mine !== latest) return;
    update(
      top,
      header(page, view, () => showSignIn("")),
    );
    const content = await (PAGES.get(page) ?? overview)(view);
    if (mine === latest) replace(content);
  } catch (error) {
    if (mine !== latest) return;
    const message = error instanceof Error ? error.message : String(error);
    const status = error instanceof Refusal && error.status;
    // Without the header there would be no way to sign out.
    if (status === 401 || (status === 403 && !top.hasChildNodes())) return showSignIn(message.split("\n")[0] ?? "");
    // Figures that have stopped moving must not pass for the present.
    replace([
      h("h1", {}, "This cannot be shown"),
      h("section.card", { role: "alert" }, message.split("\n").map(sentence)),
    ]);
  }
  if (mine !== latest) return;
  releaseButtons(readAt);
  if (!document.hidden) nextRefresh = window.setTimeout(show, REFRESH_MS);
}

/** @param {import("./dom.js").Child[]} content */
function replace(content) {
  // Nothing that was typed or ticked carries over to another page.
  if (isNewPage) main.replaceChildren();
  update(main, content);
  document.title = `${main.querySelector("h1")?.textContent} · jobcell`;
  partial.textContent = unreachable.size
    ? `This leaves out what is on ${[...unreachable].join(", ")}, which is down.`
    : "";
  if (isNewPage) {
    main.focus({ preventScroll: true });
    scrollTo(0, history.state?.scroll ?? 0);
  }
  isNewPage = false;
}

function leavePage() {
  memory.isLeft = true;
  [memory, isNewPage] = [{}, true];
}

/** @param {string} problem */
function showSignIn(problem) {
  [latest, document.title] = [latest + 1, "jobcell"];
  clearTimeout(nextRefresh);
  leavePage();
  token.forget();
  [top, partial, find("#errors")].forEach((element) => element.replaceChildren());
  main.replaceChildren(signIn(problem, show));
  main.querySelector("input")?.focus();
}

// The browser would restore the scroll before the page is there.
history.scrollRestoration = "manual";
for (const name of ["scrollend", "click"]) {
  addEventListener(name, () => isNewPage || history.replaceState({ scroll: scrollY }, ""), { capture: true });
}
addEventListener("hashchange", () => {
  leavePage();
  show();
});
addEventListener("refresh", show);
document.addEventListener("visibilitychange", () => token.get() && show());
show();
