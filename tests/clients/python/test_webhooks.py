"""A Django view behind the webhook handler."""

import json
import os
import subprocess
import threading
import unittest
from datetime import UTC, datetime, timedelta
from wsgiref.simple_server import make_server

import django.conf
import jobcell_client as jc
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from jobcell_client.testing import webhook_request
from standardwebhooks import Webhook

SECRET = "whsec_" + "c2VjcmV0" * 4
application = {"secret": None, "jobs": []}


def run_job(request):
    """A job's `statuses` are answered in turn."""
    try:
        job = jc.verify_webhook(application["secret"], request.headers, request.body)
    except jc.InvalidSignature as error:
        return HttpResponse(str(error), status=401)
    Webhook(application["secret"]).verify(request.body, dict(request.headers))
    application["jobs"].append(job)
    statuses = job.data.get("statuses", []) if isinstance(job.data, dict) else []
    status = dict(enumerate(statuses, 1)).get(sum(it.id == job.id for it in application["jobs"]), 200)
    return HttpResponse(f"said {status}", status=status, headers={"retry-after": "0"} if status == 429 else {})


urlpatterns = [path("jobs", run_job)]


def jobcell(*arguments, secret=None):
    ran = subprocess.run(
        [os.environ["JOBCELL_BINARY"], "--json", *arguments], input=secret, capture_output=True, check=False
    )
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()]


class Webhooks(unittest.TestCase):
    def test_a_reply_decides_the_job_s_outcome(self):
        django.conf.settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])
        server = self.enterContext(make_server("127.0.0.1", 0, get_wsgi_application()))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        deploy = ["deploy", "--webhook", f"http://127.0.0.1:{server.server_port}/jobs", "--backoff", "1ms", "--type"]
        application["secret"] = jobcell(*deploy, "invoice")[0]["webhook_secret"]
        self.assertEqual([it.get("type") for it in jobcell(*deploy, "other")], ["other"], "the secret stays")
        client = self.enterContext(jc.Client())

        def run(payload):
            return client.wait(client.enqueue("invoice", payload).id, 60)

        for payload in [{"big": 2**70, "name": "Zoë"}, 'plain "text"', b"\xff\x00", ""]:
            job, got = run(payload), application["jobs"][-1]
            self.assertEqual((got.data, job.text()), (payload, "said 200"))
            self.assertEqual((got.id, got.type, got.attempt, got.timestamp), (job.id, "invoice", 1, job.enqueued_at))
        self.assertEqual([run({"statuses": it}).attempts for it in ([500, 503, 408], [429], [201])], [4, 1, 1])
        for status in (422, 301):
            self.assertRaisesRegex(jc.JobFailed, f"rejected.*answered {status}", run, {"statuses": [status]})

        old, application["secret"] = application["secret"], SECRET
        with self.assertRaisesRegex(jc.JobFailed, "401: .*no signature that matches") as raised:
            run({})
        jobcell("secret", "set", "jobcell/webhook-secret", secret=f"{old} {SECRET}\n".encode())
        jobcell("retry", raised.exception.job.id)
        self.assertEqual(client.wait(raised.exception.job.id, 60).text(), "said 200")

    def test_only_a_fresh_request_with_the_right_signature_passes(self):
        headers, body = webhook_request(SECRET, "invoice", {"n": 1})
        self.assertEqual(jc.verify_webhook(SECRET, headers, body).data, {"n": 1})
        old = datetime.now(UTC) - timedelta(minutes=6)
        stale = {"webhook-timestamp": str(int(old.timestamp()))}
        stale["webhook-signature"] = Webhook(SECRET).sign(headers["webhook-id"], old, body.decode())
        for wrong in [stale, {"webhook-id": "other"}, {"webhook-signature": ""}, {"webhook-signature": "é"}]:
            self.assertRaises(jc.InvalidSignature, jc.verify_webhook, SECRET, headers | wrong, body)
        self.assertRaises(jc.InvalidSignature, jc.verify_webhook, SECRET, headers, body + b" ")
        self.assertRaisesRegex(ValueError, "empty", jc.verify_webhook, "", headers, body)
