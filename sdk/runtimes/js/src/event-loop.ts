// Runs microtasks, timers and replies from the network, until a promise has settled.

import { call } from "./host/call.ts";
import { promiseState, runMicrotasks } from "./host/native.ts";

interface Timer {
  due: number;
  everyMs: number | undefined;
  callback: () => void;
  step: number | undefined;
}

interface Listener {
  receive(arrival: Arrival): void;
  step: number | undefined;
}

/** For a run. */
interface StepDriver {
  enter(step: number | undefined): void;
  /** Returns `true` if something has happened, or else the milliseconds until something will. */
  takeEvent(mayWait: boolean): true | number;
}

/** What the host says of a request. */
export interface Arrival {
  id: number;
  head?: { status: number; statusText: string; headers: [string, string][] };
  hasChunk?: boolean;
  error?: string;
}

const timers = new Map<number, Timer>();
const unhandled = new Map<object, unknown>();
/** Who waits for each request. */
export const listeners = new Map<number, Listener>();
/** Called when a step ends. Each closes what that step has left open, and returns whether there was any. */
export const stepCleanUps = new Set<(step: number) => boolean>();
/** Called when a job ends, so that a reused instance carries nothing over. */
export const cleanUps = new Set<() => void>();

const clock = performance.now.bind(performance);
let origin: number | undefined;
let latest = 0;
let lastTimer = 0;
let stepDriver: StepDriver | undefined;
let step: number | undefined;
/** `latest` as it is outside steps, where the clock stands still, or inside them. */
let otherLatest = 0;

export function beginRun(driver: StepDriver): void {
  // Outside a step, so that it is the same at every resume.
  if (!stepDriver) now();
  stepDriver = driver;
}

export function currentStep(): number | undefined {
  return step;
}

export function setStep(next: number | undefined): void {
  if ((next === undefined) !== (step === undefined)) [latest, otherLatest] = [otherLatest, latest];
  step = next;
}

/** Returns whether the step has left any. */
export function dropCallbacksOf(ended: number): boolean {
  for (const [id, timer] of timers) if (timer.step === ended) timers.delete(id);
  for (const cleanUp of stepCleanUps) {
    stepDriver?.enter(ended);
    if (cleanUp(ended)) return true;
  }
  return false;
}

/** Milliseconds since it was first asked. */
export function now(): number {
  const reading = clock();
  origin ??= reading;
  return (latest = Math.max(latest, reading - origin));
}

export function addTimer(callback: () => void, delayMs: number, repeats: boolean): number {
  // As Node does it, which keeps the order of timers that programs have come to rely on.
  const delay = delayMs >= 1 && delayMs < 2 ** 31 ? Math.trunc(delayMs) : 1;
  timers.set(++lastTimer, { due: now() + delay, everyMs: repeats ? delay : undefined, callback, step });
  return lastTimer;
}

export function addImmediate(callback: () => void): number {
  timers.set(++lastTimer, { due: latest, everyMs: undefined, callback, step });
  return lastTimer;
}

export function removeTimer(id: unknown): void {
  timers.delete(Number(id));
}

export function onRejection(promise: object, reason: unknown, isHandled: boolean): void {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

/** Throws what a callback throws, and a rejection that nothing handles. */
export function finishMicrotasks(): void {
  runMicrotasks();
  if (unhandled.size > 0) throw unhandled.values().next().value;
}

export function wait<T>(promise: Promise<T>): T {
  let value!: T;
  // If it is rejected, so is this, and nothing handles that.
  const settled = promise.then((result) => (value = result));
  for (finishMicrotasks(); promiseState(settled) === 0; finishMicrotasks()) takeNextEvent();
  return value;
}

function takeNextEvent(): void {
  const stepDelayMs = stepDriver?.takeEvent(!hasTimeout()) ?? Infinity;
  if (stepDelayMs === true) return;

  let [id, next]: [number, Timer | undefined] = [0, undefined];
  for (const [each, timer] of timers) if (!next || timer.due < next.due) [id, next] = [each, timer];
  if (next) stepDriver?.enter(next.step);
  const timerDelayMs = next ? Math.ceil(Math.max(next.due - now(), 0)) : Infinity;
  if (stepDelayMs < timerDelayMs) next = undefined;
  const delayMs = Math.min(timerDelayMs, stepDelayMs);
  if (delayMs === Infinity && listeners.size === 0) throw new Error("the handler waits for a promise that nothing is left to settle");

  const timeoutMs = delayMs === Infinity ? null : delayMs;
  const arrival = timeoutMs === 0 && listeners.size === 0 ? undefined : call<Arrival | undefined>({ wait: timeoutMs });
  const listener = arrival && listeners.get(arrival.id);
  if (listener) {
    stepDriver?.enter(listener.step);
    listener.receive(arrival);
    if (stepDriver) finishMicrotasks();
  }
  // Also after an arrival, or a reply that never stops would keep its timeout from firing.
  if (!next || (arrival && timeoutMs !== 0) || !timers.has(id)) return;
  stepDriver?.enter(next.step);
  latest = Math.max(latest, next.due);
  if (next.everyMs) next.due = latest + next.everyMs;
  else timers.delete(id);
  next.callback();
}

/** A run that gave up its instance would lose it. An interval alone keeps nothing waiting. */
function hasTimeout(): boolean {
  for (const timer of timers.values()) if (!timer.everyMs) return true;
  return false;
}

export function endJob(): void {
  if (timers.size + unhandled.size + listeners.size + cleanUps.size === 0) return;
  for (const cleanUp of cleanUps) cleanUp();
  for (const collection of [timers, unhandled, listeners, cleanUps]) collection.clear();
}

/** For a snapshot, whose jobs have another clock. */
export function forgetTime(): void {
  [origin, latest] = [undefined, 0];
}
