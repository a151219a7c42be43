// Sends calls, and retries them.

import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

import type { Fields } from "./encode.js";
import * as errors from "./errors.js";
import type { ClientOptions } from "./options.js";

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;

export const LONGEST_RETRY_MS = 300_000;

/** How long a file of this size may take. `fetch` cannot tell a slow line from a silent one. */
export const transferMs = (bytes: number): number => bytes / 100;

const BY_STATUS: Record<number, typeof errors.ApiError> = {
  400: errors.InvalidRequest,
  401: errors.AuthError,
  403: errors.AuthError,
  404: errors.NotFound,
  409: errors.Conflict,
  410: errors.NotFound,
  413: errors.TooLarge,
  422: errors.InvalidRequest,
  429: errors.QuotaExceeded,
  502: errors.Unavailable,
  503: errors.Unavailable,
  504: errors.Unavailable,
};

/** It must be safe to send twice. */
export interface Call {
  query?: Fields;
  headers?: Record<string, string>;
  body?: string | Uint8Array | Blob;
  saveTo?: string;
  /** How long it may take beyond the client's timeout. */
  takesMs?: number;
  /** On the clock of `performance`. No retry begins after it. */
  deadline?: number;
  signal?: AbortSignal | undefined;
}

export class Transport {
  readonly #url: string;
  readonly #headers: Headers;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#url = (options.url || process.env.JOBCELL_URL || "http://127.0.0.1:7733").trim().replace(/\/+$/, "");
    const token = (options.token || process.env.JOBCELL_TOKEN || "").trim();
    if (!/^https?:\/\//.test(this.#url)) throw new TypeError("the daemon's URL must begin with http:// or https://");
    if (!/^[!-~]+$/.test(token)) {
      throw new TypeError("give a token, or set JOBCELL_TOKEN; `jobcell token create` makes one");
    }
    if ((options.retryForMs ?? 0) > LONGEST_RETRY_MS) {
      throw new RangeError(
        `retryForMs can be ${LONGEST_RETRY_MS} at most, since the client's keys do not hold for ever`,
      );
    }
    this.#headers = new Headers({ authorization: `Bearer ${token}` });
    if (options.tenant) this.#headers.set("jobcell-tenant", options.tenant);
    this.#options = options;
  }

  /** The value of the reply's JSON. */
  async send<T = Fields>(method: string, segments: string[], call: Call = {}): Promise<T> {
    const url = this.#address(segments, call.query ?? {});
    // The time that a wait or a file rightly takes is no part of `retryForMs`.
    const countsFrom = performance.now() + (call.takesMs ?? 0);
    let giveUpAt;
    for (let backoffMs = FIRST_DELAY_MS; ; backoffMs = Math.min(2 * backoffMs, LONGEST_DELAY_MS)) {
      const tried = await this.#try(method, url, call);
      if (!("error" in tried)) return tried.value as T;
      giveUpAt ??= Math.min(performance.now(), countsFrom) + (this.#options.retryForMs ?? 30_000);
      const delayMs = Math.max((backoffMs * (1 + Math.random())) / 2, tried.afterMs);
      if (performance.now() + delayMs > Math.min(giveUpAt, call.deadline ?? Infinity)) throw tried.error;
      await sleep(delayMs, undefined, { signal: call.signal });
    }
  }

  /** Every item of a listing. */
  async pages(segments: string[]): Promise<Fields[]> {
    const items: Fields[] = [];
    for (let query: Fields | null = {}; query;) {
      const page: { items: Fields[]; next: string | null } = await this.send("GET", segments, { query });
      items.push(...page.items);
      query = page.next ? { cursor: page.next } : null;
    }
    return items;
  }

  #address(segments: string[], query: Fields): URL {
    for (const segment of segments) {
      if (typeof segment !== "string" || /^\.{0,2}$/.test(segment)) {
        throw new TypeError(`${JSON.stringify(segment)} cannot be a name or an id in a URL`);
      }
    }
    const url = new URL(`${this.#url}/v1/${segments.map(encodeURIComponent).join("/")}`);
    Object.entries(query).forEach(([name, value]) => url.searchParams.set(name, String(value)));
    return url;
  }

  /** It throws what another try cannot mend. */
  async #try(method: string, url: URL, call: Call): Promise<{ value: unknown } | { error: Error; afterMs: number }> {
    const limitMs = (this.#options.timeoutMs ?? 10_000) + (call.takesMs ?? 0);
    const signals = [call.signal, AbortSignal.timeout(Math.ceil(limitMs))];
    const request: RequestInit = {
      method,
      headers: { ...Object.fromEntries(this.#headers), ...call.headers },
      body: call.body,
      signal: AbortSignal.any(signals.filter((signal) => signal !== undefined)),
      // With any other choice, `fetch` keeps a copy of an upload in memory.
      redirect: call.body instanceof Blob ? "error" : "manual",
    };
    let response, text;
    try {
      response = await (this.#options.fetch ?? fetch)(url, request);
      if (response.ok && call.saveTo) {
        return { value: await pipeline(response.body ?? [], createWriteStream(call.saveTo)) };
      }
      text = await response.text();
    } catch (cause) {
      call.signal?.throwIfAborted();
      // These two are how `fetch` fails. Any other error is the disk's.
      if (!(cause instanceof Error && ["TypeError", "TimeoutError"].includes(cause.name))) throw cause;
      const error = new errors.ConnectionFailed(`no answer from ${url.host}: ${cause.cause ?? cause}`, { cause });
      return { error, afterMs: 0 };
    }

    const { ok, status, headers } = response;
    if (ok && headers.get("content-type") === "application/json") return { value: JSON.parse(text) };
    const detail =
      headers.get("content-type") === "application/problem+json"
        ? JSON.parse(text).detail
        : `${url.host} answered ${status}, and not as jobcell does: ${text.slice(0, 200)}`;
    const error = new (BY_STATUS[status] ?? errors.ApiError)(status, detail);
    if (!(error instanceof errors.QuotaExceeded || error instanceof errors.Unavailable)) throw error;
    return { error, afterMs: Number(headers.get("retry-after")) * 1000 || 0 };
  }
}
