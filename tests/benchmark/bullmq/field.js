// The job. BullMQ has parsed the JSON by the time it calls this.
export default async function field(job) {
  return job.data.user;
}
