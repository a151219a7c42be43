"""The installed package, against a daemon and against its own fake."""

import asyncio
import multiprocessing
import os
import time
import unittest
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import jobcell_client as jc
from jobcell_client.testing import FakeDaemon
from opentelemetry.sdk.trace import TracerProvider

LATER = datetime(2099, 1, 2, 3, 4, 5, tzinfo=UTC)


def unique():
    return uuid.uuid4().hex


class WithAnyDaemon:
    """`echo` returns its payload, `refuse` abandons, `copy` has /in/a in /out/b/é, and nothing runs `idle`."""

    def test_payloads_come_back(self):
        for payload, expected in [
            ("Zoë", "Zoë".encode()),
            (b"\xff\x00", b"\xff\x00"),
            (None, b""),
            ({"at": LATER, "sum": Decimal("1.10")}, b'{"at":"2099-01-02T03:04:05+00:00","sum":"1.10"}'),
        ]:
            self.assertEqual(self.client.job(self.client.enqueue("idle", payload).id, payload=True).payload, expected)
        self.assertEqual(self.client.wait(self.client.enqueue("echo", {"a": 1}, awaited=True).id).json(), {"a": 1})

    def test_a_failure_a_timeout_and_a_cancel(self):
        with self.assertRaisesRegex(jc.JobFailed, "is abandoned .*: never") as raised:
            self.client.wait(self.client.enqueue("refuse", "abandon never").id)
        self.assertEqual(raised.exception.job.attempts, 1)
        idle = self.client.enqueue("idle").id
        self.assertRaisesRegex(jc.WaitTimeout, "is still ready\n- .*`idle`", self.client.wait, idle, 0.05)
        self.assertEqual([self.client.cancel(idle), self.client.cancel(idle)], [True, False])
        self.assertRaisesRegex(jc.JobFailed, "is cancelled", self.client.wait, idle)
        self.assertRaises(jc.Conflict, self.client.signal, idle, "go")
        self.assertRaises(jc.NotFound, self.client.job, "idle.none")

    def test_keys_drop_repeats(self):
        for options in [{"idempotency_key": unique()}, {"dedup": unique()}]:
            first, second = (self.client.enqueue("idle", **options) for _ in range(2))
            self.assertEqual((second.id, first.duplicate, second.duplicate), (first.id, False, True))

    def test_files(self):
        Path("a.bin").write_bytes(b"\xffabc")
        for file in ["a.bin", Path("a.bin"), b"\xffabc"]:
            job = self.client.enqueue("copy", "folder /out/b; copy /in/a /out/b/é", files={"a": file})
            self.client.wait(job.id)
            [saved] = self.client.download(job.id, folder := unique())
            self.assertEqual((saved, saved.read_bytes()), (Path(folder, "b/é"), b"\xffabc"))
        self.assertRaises(FileNotFoundError, self.client.enqueue, "copy", files={"a": "missing"})

    def test_a_batch(self):
        batch = self.client.create_batch(follow_up="idle", follow_up_data={"n": 1}).id
        jobs = self.client.enqueue_many("echo", [{"a": 1}] * 600, batch=batch)
        failed = self.client.enqueue("refuse", "abandon never", batch=batch).id
        self.assertTrue(self.client.seal_batch(batch).sealed)
        self.assertRaises(jc.Conflict, self.client.enqueue, "echo", batch=batch)
        deadline = time.monotonic() + 60
        while not self.client.batch(batch).finished_at:
            self.assertLess(time.monotonic(), deadline)
        self.assertEqual({it.id: it.json() for it in self.client.batch_results(batch)}, {j.id: {"a": 1} for j in jobs})
        self.assertEqual([(it.id, it.message) for it in self.client.batch_failures(batch)], [(failed, "never")])

    def test_a_schedule(self):
        made = self.client.set_schedule("nightly", "echo", "@yearly", payload={"a": 1}, time_zone="Europe/Berlin")
        self.assertEqual([made], self.client.schedules())
        self.assertTrue(self.client.pause_schedule("nightly").paused)
        self.assertFalse(self.client.resume_schedule("nightly").paused)
        self.assertEqual(self.client.wait(self.client.run_schedule("nightly", LATER).id).json(), {"a": 1})
        self.client.remove_schedule("nightly")
        self.client.remove_schedule("nightly")
        self.assertEqual(self.client.schedules(), [])


class Fake(WithAnyDaemon, unittest.TestCase):
    def setUp(self):
        self.fake = FakeDaemon()
        self.fake.succeed("echo", {"a": 1})
        self.fake.succeed("copy", files={"b/é": b"\xffabc"})
        self.fake.fail("refuse", "never")
        self.client = self.fake.client()

    def test_it_keeps_what_was_sent_and_never_hangs(self):
        sent = asyncio.run(self.fake.async_client().enqueue("mail", {"to": 7}, delay=5, files={"a": b"x"}))
        self.client.signal(sent.id, "go", "now")
        self.client.deploy("mail", "mail.py", "pass")
        [job] = self.fake.jobs
        self.assertEqual((job.json(), job.options, job.files), ({"to": 7}, {"delay": "5000ms"}, {"a": b"x"}))
        self.assertEqual((job.signals, self.fake.deploys), ([("go", b"now")], {"mail": "pass"}))
        self.assertRaisesRegex(AssertionError, "would never end", self.client.wait, sent.id)


class Real(WithAnyDaemon, unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(jc.Client())

    def through(self, faults, **options):
        return self.enterContext(jc.Client(f"{os.environ['PROXY_URL']}/{unique()}.{faults}", **options))

    def test_every_option_arrives(self):
        options = {"priority": "low", "order_key": "a/b é", "deadline": LATER, "root": "r", "dedup": unique()}
        more = {"root_time": LATER, "leaf": True, "follow_up": "idle", "follow_up_data": "text"}
        enqueued = self.client.enqueue("idle/é", at=LATER - timedelta(days=1), batch=None, **options, **more)
        job = self.client.job(enqueued.id)
        self.assertEqual({name: getattr(job, name) for name in options}, options)
        self.assertEqual((job.type, job.due_at, enqueued.no_handler), ("idle/é", LATER - timedelta(days=1), True))
        timed = {"delay": timedelta(hours=1), "debounce": "d", "max_wait": 7200, "expires_in": 86400.0}
        job = self.client.job(self.client.enqueue("idle", **timed).id)
        self.assertEqual([(it - job.enqueued_at).total_seconds() for it in (job.due_at, job.deadline)], [3600, 86400])

    def test_errors_have_types_and_say_how_to_fix_them(self):
        self.assertRaisesRegex(jc.InvalidRequest, "not both", self.client.enqueue, "idle", delay=1, at=LATER)
        self.assertRaises(jc.TooLarge, self.client.enqueue, "idle", bytes(100 << 20))
        self.assertRaises(jc.AuthError, jc.Client(token="wrong").enqueue, "idle")
        self.assertRaisesRegex(ValueError, "time zone", self.client.enqueue, "idle", at=datetime(2099, 1, 1))
        self.assertRaisesRegex(ValueError, "negative", self.client.enqueue, "idle", delay=-1)
        self.assertRaisesRegex(TypeError, "set cannot go into JSON", self.client.enqueue, "idle", {1})
        self.assertRaises(ValueError, self.client.enqueue, "..")
        self.assertRaises(jc.Unavailable, self.through("503.503", retry_for=0).enqueue, "idle")
        self.assertRaises(jc.ConnectionFailed, self.through("lose", retry_for=0).enqueue, "idle")

    def test_a_retry_makes_no_second_job(self):
        batch, began = self.client.create_batch().id, time.monotonic()
        enqueued = self.through("lose.503.cut.429").enqueue("idle", batch=batch)
        self.assertGreater(time.monotonic() - began, 1, "Retry-After")
        many = self.through("lose.pass.lose").enqueue_many("idle", range(700), batch=batch)
        self.assertEqual((self.client.batch(batch).total, {it.duplicate for it in [enqueued, *many]}), (701, {False}))

    def test_a_full_quota_refuses_new_jobs_and_not_the_retry_that_has_filled_it(self):
        small = self.through("pass.lose", tenant="small", retry_for=5)
        with self.assertRaisesRegex(jc.QuotaExceeded, "max_queued") as raised:
            small.enqueue_many("idle", [jc.NewJob(number, priority="low") for number in range(1001)])
        self.assertEqual(len(raised.exception.enqueued), 1000)

    def test_a_run_gets_one_signal_and_a_cut_download_is_whole(self):
        run = self.client.enqueue("flow", "wait go; wait go 300").id
        self.through("lose").signal(run, "go", "once")
        job = self.client.wait(run)
        self.assertEqual((job.text(), job.steps[0].text()), ("once timeout", "once"))
        data = os.urandom(3 << 20)
        job = self.through("lose.pass.lose").enqueue("copy", "copy /in/a /out/a", files={"a": data})
        self.client.wait(job.id)
        self.assertEqual([it.read_bytes() for it in self.through("pass.cut").download(job.id, unique())], [data])

    def test_forks_get_their_own_replies(self):
        def enqueue_and_read():
            for number in range(30):
                job = self.client.enqueue("idle", payload := f"{os.getpid()} {number}")
                assert self.client.job(job.id, payload=True).payload == payload.encode()

        enqueue_and_read()
        forks = [multiprocessing.get_context("fork").Process(target=enqueue_and_read) for _ in range(4)]
        for fork in forks:
            fork.start()
        for fork in forks:
            fork.join()
        self.assertEqual([fork.exitcode for fork in forks], [0] * 4)

    def test_many_jobs_share_their_options_and_files_and_a_bad_one_stores_none(self):
        shared = {"idempotency_key": unique(), "files": {"a": b"x"}}
        jobs = [1, jc.NewJob(2, idempotency_key=None)]
        first, again = (self.client.enqueue_many("idle", jobs, **shared) for _ in range(2))
        self.assertEqual([it.id for it in again], [it.id for it in first])
        self.assertEqual(len({self.client.job(it.id).files[0].id for it in first}), 1)
        batch, bad = self.client.create_batch().id, jc.NewJob(files={"a": "missing"})
        self.assertRaises(FileNotFoundError, self.client.enqueue_many, "idle", [1] * 500 + [bad], batch=batch)
        self.assertEqual(self.client.batch(batch).total, 0)

    def test_a_wait_does_not_retry_past_its_timeout(self):
        done = self.client.wait(self.client.enqueue("echo").id).id
        self.assertRaises(jc.Unavailable, self.through("503").wait, done, 0)

    def test_it_passes_on_the_trace(self):
        with TracerProvider().get_tracer("shop").start_as_current_span("checkout") as span:
            job = self.client.job(self.client.enqueue("idle").id)
        self.assertIn(f"{span.context.trace_id:032x}-{span.context.span_id:016x}", job.traceparent)
        self.assertIsNone(self.client.job(self.client.enqueue("idle").id).traceparent)

    def test_it_deploys_a_tenant_s_source(self):
        acme, code = jc.Client(tenant="acme"), 'import { handler } from "jobcell"; export default handler(() => 7);'
        acme.deploy("quote", "quote.js", code)
        deployed = acme.deploy(
            "quote", "quote.js", code, timeout=5, allow_state=True, allow_secrets=["a", "b"], env=["A=1"]
        )
        self.assertIn({"setting": "timeout", "from": "30s", "to": "5s"}, deployed.changes)
        self.assertRaisesRegex(jc.InvalidRequest, "quote.js:1", acme.deploy, "quote", "quote.js", "let = ;")
        self.assertEqual(acme.wait(acme.enqueue("quote", {}).id).json(), 7)

    def test_asyncio(self):
        async def round_trip(client, number):
            return (await client.wait((await client.enqueue("echo", number, awaited=True)).id)).json()

        async def main():
            async with jc.AsyncClient() as client:
                self.assertEqual(await asyncio.gather(*(round_trip(client, n) for n in range(150))), list(range(150)))
            Path("large").write_bytes(data := os.urandom(3 << 20))
            async with jc.AsyncClient(
                f"{os.environ['PROXY_URL']}/{unique()}.lose.pass.lose.pass.503.pass.pass.cut"
            ) as client:
                job = await client.wait((await client.enqueue("copy", "copy /in/a /out/a", files={"a": "large"})).id)
                self.assertEqual([it.read_bytes() for it in await client.download(job.id, unique())], [data])
                self.assertFalse(await client.cancel(job.id))

        asyncio.run(main())
