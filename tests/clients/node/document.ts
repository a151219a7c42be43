// Compiled with `tsc --strict` against the types that openapi-typescript makes of the document, and then run.

import assert from "node:assert/strict";

import type * as own from "jobcell-client";
import createClient from "openapi-fetch";

import type { components, operations, paths } from "./generated.js";

type Schemas = components["schemas"];
type Query<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;
type Camel<Name> = Name extends `${infer Head}_${infer Rest}` ? `${Head}${Capitalize<Camel<Rest>>}` : Name;
type Theirs<T> = Camel<Exclude<keyof T, `${string}_base64`>>;
type Ours<T, Name = Exclude<keyof T, "text" | "json">> = Name extends `${infer Head}Ms` ? Head : Name;
type Difference<A, B> = Exclude<Ours<A>, Theirs<B>> | Exclude<Theirs<B>, Ours<A>>;
type None<T extends never> = T;

export type ThePackageHasEveryOptionAndField = [
  None<Difference<own.JobOptions, Omit<Schemas["NewJob"], "payload">>>,
  None<Difference<own.BatchOptions, Query<"batches_create">>>,
  None<Difference<own.ScheduleOptions, Schemas["NewSchedule"]>>,
  None<Difference<own.DeployOptions, Omit<Query<"handlers_deploy">, "source">>>,
  None<Difference<own.Enqueued, Schemas["Enqueued"]>>,
  None<Difference<own.Job, Schemas["Job"]>>,
  None<Difference<own.JobFile, Schemas["File"]>>,
  None<Difference<own.Failure, Schemas["Failure"]>>,
  None<Difference<own.Step, Schemas["Step"]>>,
  None<Difference<own.Batch, Schemas["Batch"]>>,
  None<Difference<own.BatchResult, Schemas["BatchResult"]>>,
  None<Difference<own.BatchFailure, Schemas["BatchFailure"]>>,
  None<Difference<own.Schedule, Schemas["Schedule"]>>,
  None<Exclude<Ours<own.Deployed>, Theirs<Schemas["Deployed"]>>>,
  // @ts-expect-error This shows that a difference is noticed.
  None<Difference<Omit<own.Job, "orderKey">, Schemas["Job"]>>,
];

const headers = { authorization: `Bearer ${process.env.JOBCELL_TOKEN}` };
const api = createClient<paths>({ baseUrl: process.env.JOBCELL_URL, headers });
const path = { type: "listed" };
const added = await api.POST("/v1/queues/{type}/jobs/bulk", { params: { path }, body: [{ payload: "1" }] });
const id = added.data!.items[0].id;
const { data: job } = await api.GET("/v1/jobs/{id}", { params: { path: { id }, query: { wait: "30s" } } });
assert.equal(job?.result, "1");
const listed = await api.GET("/v1/queues/{type}/jobs", { params: { path, query: { state: "done" } } });
assert.deepEqual(listed.data?.items, [job]);
