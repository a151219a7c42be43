// A handler's versions, and switching between them.

import { button } from "./actions.js";
import { call, ifStatus } from "./api.js";
import { h } from "./dom.js";
import { time } from "./format.js";
import { badge, capitalised, card, may, table } from "./parts.js";

/** @type {(view: import("./parts.js").View, queue: any) => Promise<Element>} */
export async function versionCard(view, { tenant, type, handler }) {
  const isShared = Boolean(handler) && (await call("GET", ["handlers", type], { tenant })).all_tenants;
  if (isShared && !view.me.operator) {
    return card("Versions", h("p.muted", {}, "Its handler serves all tenants, and the operator keeps the versions."));
  }
  const [owner, whose] = isShared ? [{ all_tenants: true }, "all tenants"] : [{ tenant }, tenant];
  const listing = handler && (await call("GET", ["handlers", type, "versions"], owner).catch(ifStatus(404, null)));
  /** @type {any[]} */
  const items = listing?.items ?? [];
  const [current, canary] = ["current", "canary"].map((role) => items.find((it) => it.role === role)?.version);

  /** @type {(label: string, question: string, verb: string, query: import("./api.js").Query) => Element} */
  const act = (label, question, verb, query) =>
    button({
      label,
      subject: [type, owner, query],
      question,
      async act() {
        const after = await call("POST", ["handlers", type, verb], { ...owner, ...query });
        return `Version ${after.items.find((/** @type {any} */ it) => it.role === "current").version} gets all the jobs`;
      },
    });
  const seen = { if_current: current, if_canary: canary ?? "none" };
  const buttons = (/** @type {any} */ { role, version }) =>
    role === "canary"
      ? [
          act("Promote", `Give version ${version} all the jobs?`, "promote", { if_canary: version }),
          " ",
          act("End canary", `End canary ${version}, and keep version ${current}?`, "rollback", {
            to: current,
            ...seen,
          }),
        ]
      : role === "earlier" &&
        act("Switch to it", `Make version ${version} the handler of ${type} for ${whose}?`, "rollback", {
          to: version,
          ...seen,
        });
  const row = (/** @type {any} */ it) => [
    it.version,
    badge(it.role),
    h("code", {}, it.digest.slice(0, 12)),
    time(it.deployed_at),
    it.canary
      ? `Gets ${it.canary.percent}%; has passed ${it.canary.passed} and failed ${it.canary.failed}`
      : it.note && capitalised(it.note),
    may(view, "deploy") && buttons(it),
  ];
  return card(
    ["Versions ", isShared && badge("for all tenants")],
    table(["Version", "Role", "Digest", "Deployed", "Note.prose", ".actions"], items.map(row), "It has no handler."),
  );
}
