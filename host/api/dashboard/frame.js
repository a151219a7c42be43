// What stands around the pages: signing in, and the header.

import { token } from "./api.js";
import { h } from "./dom.js";
import { address, link } from "./parts.js";

const brand = () => [h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "jobcell"];

/**
 * @param {string} name
 * @param {(fields: FormData) => unknown} submit
 * @param {import("./dom.js").Child[]} children
 */
function form(name, submit, ...children) {
  const listener = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit(new FormData(/** @type {HTMLFormElement} */ (event.target)));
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
    h("label", {}, "Token", h("input", { name: "token", type: "password", required: true, autofocus: true })),
    h("label", {}, h("input", { name: "remember", type: "checkbox" }), " Stay signed in on this browser"),
    h("button", {}, "Sign in"),
    h("p.bad", { role: "alert" }, problem),
    h("p.muted", {}, "Make one with ", h("code", {}, "jobcell token create --scope admin"), ", or with the scope read to only look."),
  );
}

/** @type {(page: string, view: import("./parts.js").View, signOut: () => unknown) => import("./dom.js").Child[]} */
export function header(page, { me, query: { tenant } }, signOut) {
  const pages = Object.entries({ "": "Overview", abandoned: "Abandoned", schedules: "Schedules", ...(me.operator && { daemons: "Daemons" }) });
  const field = (/** @type {string} */ name, /** @type {string} */ label, /** @type {import("./dom.js").Attributes} */ more) =>
    h("input", { name, type: "search", "aria-label": label, placeholder: label, ...more });
  const go = (/** @type {string} */ to, /** @type {FormData} */ fields) => {
    location.hash = address(to, Object.fromEntries([...fields].map(([name, value]) => [name, String(value).trim()])));
  };
  return [
    h("a.brand", { href: "#/" }, brand()),
    h("nav", { "aria-label": "Pages" }, pages.map(([name, title]) => link(address(name, { tenant }), title, name === page))),
    me.operator && form("form", (fields) => go("", fields), field("tenant", "Tenant", { value: tenant })),
    form("form", (fields) => go("job", fields), h("input", { type: "hidden", name: "tenant", value: tenant }), field("id", "Job id", { required: true })),
    h("button", { type: "button", click: signOut }, "Sign out"),
  ];
}
