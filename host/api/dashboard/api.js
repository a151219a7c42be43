// Calls the API with the token that was signed in with.

const TOKEN = "jobcell-token";

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN),
  /** @type {(text: string, remember: boolean) => void} */
  set: (text, remember) => (remember ? localStorage : sessionStorage).setItem(TOKEN, text),
  forget() {
    sessionStorage.clear();
    localStorage.removeItem(TOKEN);
  },
};

/**
 * The servers that listings have left out.
 * @type {Set<string>}
 */
export const unreachable = new Set();

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * @param {string} method
 * @param {string[]} segments The path under `/v1/`.
 * @param {Query} options The query, and the `tenant` to act on.
 * @param {RequestInit} more
 */
async function send(method, segments, { tenant, ...query }, more = {}) {
  const headers = {
    authorization: `Bearer ${token.get()}`,
    prefer: "handling=lenient",
    ...(tenant && { "jobcell-tenant": String(tenant) }),
  };
  const url = `../v1/${segments.map(encodeURIComponent).join("/")}${queryString(query)}`;
  const response = await fetch(url, { method, headers, ...more }).catch((cause) => {
    throw new Error("The daemon does not answer.", { cause });
  });
  response.headers
    .get("jobcell-unreachable")
    ?.split(", ")
    .forEach((server) => unreachable.add(server));
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => null);
  throw new Refusal(response.status, problem?.detail ?? `The answer was HTTP status ${response.status}.`);
}

/**
 * @param {string} method
 * @param {string[]} segments
 * @param {Query} options
 * @returns {Promise<any>} What /openapi.json says.
 */
export async function call(method, segments, options = {}) {
  const signal = method === "GET" ? AbortSignal.timeout(15_000) : null;
  return (await send(method, segments, options, { signal })).json();
}

/** @type {(method: string, segments: string[], options: Query, body: string) => Promise<any>} */
export const submit = async (method, segments, options, body) =>
  (await send(method, segments, options, { body })).json();

/**
 * For a call whose refusal with that status is an answer too.
 * @type {<T>(status: number, value: T) => (error: unknown) => T}
 */
export const ifStatus = (status, value) => (error) => {
  if (error instanceof Refusal && error.status === status) return value;
  throw error;
};

/**
 * A file's bytes. There is no time limit, because the line may be slow.
 * @param {string[]} segments
 * @param {Query} options
 */
export async function contents(segments, options) {
  return (await send("GET", segments, options)).arrayBuffer().catch((cause) => {
    throw new Error("The download broke off.", { cause });
  });
}

/**
 * Every page of a listing.
 * @param {string[]} segments
 * @param {Query} options
 * @returns {Promise<any[]>}
 */
export async function all(segments, options) {
  const { items, next } = await call("GET", segments, options);
  return next ? [...items, ...(await all(segments, { ...options, cursor: next }))] : items;
}
