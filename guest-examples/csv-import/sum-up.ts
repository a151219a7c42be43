// Runs once every chunk has succeeded, which may be after retries. It sums their results into the import's status.

import { Abandon, type Reader, batch, handler, json, state } from "jobcell";

const WEEK_MS = 7 * 24 * 3600 * 1000;

interface Sums {
  orders: number;
  cents: number;
}

export default handler(({ data: name }: { data: string }): void => {
  const total: Sums = { orders: 0, cents: 0 };
  for (const [id, chunk] of batch.results(json as Reader<Sums>)) {
    if (!chunk) throw new Abandon(`the result of ${id} is no longer kept`);
    total.orders += chunk.orders;
    total.cents += chunk.cents;
  }
  const status = `imported ${total.orders} orders, worth ${(total.cents / 100).toFixed(2)} EUR`;
  state.set(`imports/${name}`, status, { expiresInMs: WEEK_MS });
});
