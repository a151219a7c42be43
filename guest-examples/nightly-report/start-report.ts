// The schedule's job. It chooses the day, and makes a batch with a job for each shop.

import { Abandon, Retry, batch, bytes, context, enqueue, handler, state } from "jobcell";

export default handler((): string => {
  // The tick, and not the clock, because this job may run days late.
  const tick = context.tick();
  if (!tick) throw new Abandon("only a schedule can start a report; use `jobcell schedule run`");
  const day = dayBefore(tick);

  const shops = Array.from(state.scan(`sales/${day}/`, bytes), ([key]) => key.split("/")[2]);
  if (shops.length === 0) throw new Retry(`the sales of ${day} have not arrived`);

  const report = batch.create({ followUp: "alert", onSuccess: "publish-report", data: day });
  for (const shop of shops) enqueue("sum-shop", { day, shop }, { batch: report });
  report.seal();
  return `started the report of ${day}`;
});

/** As YYYY-MM-DD, in the schedule's time zone. */
function dayBefore(tick: Date): string {
  const date = new Date(tick.toLocaleDateString("en-CA", { timeZone: "Europe/Berlin" }));
  date.setUTCDate(date.getUTCDate() - 1);
  return date.toISOString().slice(0, 10);
}
