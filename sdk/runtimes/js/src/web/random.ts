// `Math.random`. The engine's own is seeded once, so every job would get the same numbers.

const state = new Uint32Array(4);
const fill = crypto.getRandomValues.bind(crypto);
const { imul } = Math;
let isSeeded = false;

/** xoshiro128**. */
function next(): number {
  let [a = 0, b = 0, c = 0, d = 0] = [state[0], state[1], state[2], state[3]];
  const product = imul(b, 5);
  c ^= a;
  d ^= b;
  state[0] = a ^ d;
  state[1] = b ^ c;
  state[2] = c ^ (b << 9);
  state[3] = (d << 11) | (d >>> 21);
  return imul((product << 7) | (product >>> 25), 9);
}

export function random(): number {
  if (!isSeeded) isSeeded = Boolean(fill(state));
  return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

let outside: [Uint32Array, boolean] | undefined;

/** A step has numbers of its own, so those outside steps are the same whether it runs or not. */
export function useNumbersOfStep(isInside: boolean): void {
  if (isInside) {
    outside ??= [isSeeded ? state.slice() : state, isSeeded];
    isSeeded = false;
  } else if (outside) {
    state.set(outside[0]);
    [isSeeded, outside] = [outside[1], undefined];
  }
}

/** For loading without a job. Many packages draw a number then, to name something. */
export function useFixedSeed(): void {
  state.set([0x9e3779b9, 0x243f6a88, 0xb7e15162, 0x6a09e667]);
  isSeeded = true;
}

export function forgetSeed(): void {
  isSeeded = false;
}
