// What stands around the pages: signing in, and the header.

import { token } from "./api.js";
import { h } from "./dom.js";
import { address, capitalised, link, may } from "./parts.js";

const brand = () => [h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "jobcell"];

const SCOPE = "jobcell-scope";

/** The pages whose `tenant` is a choice of scope. On the others it says whose queue or job is shown. */
const SCOPED = ["", "abandoned", "schedules", "connections"];

/**
 * @param {string} name
 * @param {(fields: FormData) => unknown} submit
 * @param {import("./dom.js").Child[]} children
 */
function form(name, submit, ...children) {
  const listener = (/** @type {Event} */ event) => {
    event.preventDefault();
    const element = /** @type {HTMLFormElement} */ (event.target);
    submit(new FormData(element));
    element.reset();
  };
  return h(name, { submit: listener }, ...children);
}

/** @type {(problem: string, then: () => unknown) => Element} */
export function signIn(problem, then) {
  const submit = (/** @type {FormData} */ fields) => {
    token.set(String(fields.get("token")).replace(/[^!-~]/g, ""), fields.has("remember"));
    then();
  };
  return form(
    "form.card.login",
    submit,
    h("h1.brand", {}, brand()),
    h(
      "label",
      {},
      "Token",
      h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" }),
    ),
    h("label", {}, h("input", { name: "remember", type: "checkbox" }), " Stay signed in on this browser"),
    h("button", {}, "Sign in"),
    h("p.bad", { role: "alert" }, capitalised(problem)),
    h("p.muted", {}, "To make a token, run this. With the scope ", h("code", {}, "read"), " it can only look."),
    h("pre", {}, "jobcell token create --scope admin"),
  );
}

/** @type {(page: string, view: import("./parts.js").View, signOut: () => unknown) => import("./dom.js").Child[]} */
export function header(page, view, signOut) {
  const { me, query } = view;
  if (SCOPED.includes(page)) sessionStorage.setItem(SCOPE, query.tenant ?? "");
  const tenant = (me.operator && sessionStorage.getItem(SCOPE)) || undefined;
  const pages = {
    "": "Overview",
    abandoned: "Abandoned",
    schedules: "Schedules",
    connections: "Connections",
    ...(may(view, "deploy") && { editor: "Editor" }),
    ...(me.operator && { tenants: "Tenants", daemons: "Daemons" }),
  };
  const links = Object.entries(pages).map(([name, title]) => link(address(name, { tenant }), title, name === page));
  const leave = me.operator && tenant && link(address(SCOPED.includes(page) ? page : "", {}), "Show all");
  return [
    h("a.brand", { href: "#/" }, brand()),
    h("nav", { "aria-label": "Pages" }, links),
    h("p.scope", {}, h("span.badge", {}, me.operator ? (tenant ?? "all tenants") : me.tenant), " ", leave),
    search(),
    h("button", { type: "button", click: signOut }, "Sign out"),
  ];
}

/** It looks in every tenant that the token can see, whatever the scope. */
function search() {
  const go = (/** @type {FormData} */ fields) =>
    (location.hash = address("job", { id: String(fields.get("id")).trim() }));
  const attributes = { name: "id", type: "search", required: true, spellcheck: "false", autocapitalize: "off" };
  return form("form.search", go, h("input", { ...attributes, "aria-label": "Job id", placeholder: "Job id" }));
}
