// One request and its response, through the host.
//
// The host keeps only so many open. Further ones wait here, and meanwhile the open ones are read to their ends, since
// the handler may never read them itself.

import { type ReadableByteStreamController, ReadableStream } from "web-streams-polyfill";

import { type Arrival, cleanUps, currentStep, listeners, stepCleanUps } from "../event-loop.ts";
import { call } from "../host/call.ts";
import type { AbortSignal } from "./events.ts";

/** The host's limit. */
const OPEN_AT_ONCE = 32;
const READ_AHEAD_BYTES = 64 << 10;

export interface Outgoing {
  method: string;
  url: string;
  headers: Headers;
  body: Uint8Array | undefined;
  signal: AbortSignal;
  /** Makes the error for a reason that the host gives. */
  failed(reason: string): Error;
}

type Incoming = NonNullable<Arrival["head"]> & { body: ReadableStream<Uint8Array> };

const open = new Set<Exchange>();
const waiting = new Set<Exchange>();

function closeAll(): void {
  open.clear();
  waiting.clear();
}

function closeThoseOf(step: number): boolean {
  const left = [...waiting, ...open].filter((exchange) => exchange.step === step);
  left.forEach((exchange) => exchange.close());
  return left.length > 0;
}

function startWaiting(): void {
  for (const exchange of waiting) {
    if (open.size >= OPEN_AT_ONCE) return open.forEach((it) => it.read());
    waiting.delete(exchange);
    exchange.start();
  }
}

class Exchange {
  readonly response = Promise.withResolvers<Incoming>();
  readonly step = currentStep();
  #id = 0;
  #body: ReadableByteStreamController | undefined;
  readonly #abort = (): void => this.#fail(this.request.signal.reason);

  constructor(readonly request: Outgoing) {
    request.signal.addEventListener("abort", this.#abort);
  }

  start(): void {
    const { method, url, headers, body } = this.request;
    try {
      this.#id = call({ send: [method, url, [...headers]] }, body);
    } catch (error) {
      return this.#fail(this.request.failed((error as Error).message));
    }
    open.add(this);
    this.#listen();
  }

  read(): void {
    if (!open.has(this) || listeners.has(this.#id)) return;
    call({ read: this.#id });
    this.#listen();
  }

  #listen(): void {
    listeners.set(this.#id, { receive: (arrival) => this.#receive(arrival), step: this.step });
  }

  #receive({ head, hasChunk, error }: Arrival): void {
    listeners.delete(this.#id);
    if (error !== undefined) return this.#fail(this.request.failed(error));
    if (head) {
      const source = {
        type: "bytes" as const,
        start: (controller: ReadableByteStreamController) => void (this.#body = controller),
        pull: () => this.read(),
        cancel: () => this.close(),
      };
      this.response.resolve({ ...head, body: new ReadableStream(source, { highWaterMark: READ_AHEAD_BYTES }) });
    } else if (hasChunk) {
      this.#body?.enqueue(call<Uint8Array<ArrayBuffer>>("chunk"));
    } else {
      this.#body?.close();
      this.#body?.byobRequest?.respond(0);
      return this.close();
    }
    if (waiting.size > 0) this.read();
  }

  #fail(error: unknown): void {
    this.response.reject(error);
    this.#body?.error(error);
    this.close();
  }

  close(): void {
    this.request.signal.removeEventListener("abort", this.#abort);
    waiting.delete(this);
    if (!open.delete(this)) return;
    listeners.delete(this.#id);
    call({ close: this.#id });
    startWaiting();
  }
}

export function send(request: Outgoing): Promise<Incoming> {
  const exchange = new Exchange(request);
  cleanUps.add(closeAll);
  stepCleanUps.add(closeThoseOf);
  waiting.add(exchange);
  startWaiting();
  return exchange.response.promise;
}
