// A job's files, and saving them.

import { contents } from "./api.js";
import { save } from "./data.js";
import { h } from "./dom.js";
import { number, size } from "./format.js";
import { tell, tellError } from "./notices.js";
import { card, table } from "./parts.js";

/** @typedef {{ name: string, size: number, sha256: string }} JobFile */

// A link cannot carry the token, so the tab has to hold a whole file before it can save it.
const MOST_BYTES = 100 * 2 ** 20;

/** @type {(job: any, hasInput: boolean) => (Element | false)[]} */
export function fileCards(job, hasInput) {
  return [
    fileCard("Input files", job, job.files, hasInput && { segment: "files", flag: " --input" }),
    fileCard("Output files", job, job.output_files, { segment: "output-files", flag: "" }),
  ];
}

/**
 * @param {string} title
 * @param {{ tenant: string, id: string }} job
 * @param {JobFile[]} files
 * @param {{ segment: string, flag: string } | false} kept How the API and the command name them, unless they are gone.
 */
function fileCard(title, { tenant, id }, files, kept) {
  if (!files.length) return false;
  const isLarge = (/** @type {JobFile} */ file) => file.size > MOST_BYTES;
  const row = (/** @type {JobFile} */ file) => [
    file.name,
    size(file.size),
    h("code", { title: file.sha256 }, file.sha256.slice(0, 12)),
    kept &&
      (isLarge(file)
        ? h("span.muted", {}, "By command")
        : downloadButton(["jobs", id, kept.segment, file.name], tenant, file)),
  ];
  return card(
    [`${title} `, h("span.muted", {}, number(files.length))],
    h("div.long", {}, table(["Name.prose", "Size.number", "SHA-256", ".actions"], files.map(row), "")),
    !kept && h("p.muted", {}, "The job has ended, so these are no longer kept."),
    kept &&
      files.some(isLarge) && [
        h("p.muted", {}, `A file over ${size(MOST_BYTES)} is too large for this page. This command saves them all:`),
        h("pre", {}, `jobcell download --tenant ${tenant}${kept.flag} -o files -- ${quoted(id)}`),
      ],
  );
}

/** @param {string} word For a shell. */
const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** @type {(segments: string[], tenant: string, file: JobFile) => Element} */
function downloadButton(segments, tenant, { name, sha256 }) {
  const click = async () => {
    tell(`Downloading ${name}`);
    try {
      const bytes = await contents(segments, { tenant });
      await check(bytes, sha256);
      save(bytes, name);
    } catch (error) {
      tellError(name, error);
    }
  };
  // The key holds all that it does, because an update keeps an equal button.
  const key = JSON.stringify([segments, tenant]);
  return h("button", { type: "button", "data-key": key, "aria-label": `Download ${name}`, click }, "Download");
}

/** @type {(bytes: ArrayBuffer, sha256: string) => Promise<void>} */
async function check(bytes, sha256) {
  // Browsers hash only on localhost and over HTTPS.
  if (!isSecureContext) return;
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  const found = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (found !== sha256) throw new Error("It is damaged: its SHA-256 is not the one that was stored.");
}
