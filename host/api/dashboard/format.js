// Numbers and times, for people.

/** @param {number} value */
export const number = (value) =>
  value.toLocaleString(
    "en",
    value < 1 ? { maximumSignificantDigits: 1 } : { maximumFractionDigits: value < 10 ? 1 : 0 },
  );

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${number(ms)} ms`;
  if (ms < 120_000) return `${number(ms / 1000)} s`;
  if (ms < 7_200_000) return `${number(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${number(ms / 3_600_000)} h` : `${number(ms / 86_400_000)} days`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 2 ** 10) return `${number(bytes)} B`;
  if (bytes < 2 ** 20) return `${number(bytes / 2 ** 10)} KiB`;
  return bytes < 2 ** 30 ? `${number(bytes / 2 ** 20)} MiB` : `${number(bytes / 2 ** 30)} GiB`;
}

/** @param {string | null} at In the browser's zone. */
export const time = (at) => at && new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @type {(text: string, most: number) => string} */
export const cut = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
