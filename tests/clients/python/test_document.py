"""The OpenAPI document, as a validator and a generator take it. The package is held to it."""

import dataclasses
import json
import os
import subprocess
import sys
import unittest
import urllib.request
from pathlib import Path

import jobcell_client
from openapi_spec_validator import validate

DOCUMENT = json.loads(Path("openapi.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = {it["operationId"]: it for path in DOCUMENT["paths"].values() for it in path.values()}


def query(operation):
    return {it["name"] for it in OPERATIONS[operation]["parameters"] if it["in"] == "query"}


class Document(unittest.TestCase):
    def test_it_is_valid_and_describes_every_parameter(self):
        validate(DOCUMENT)
        for name, operation in OPERATIONS.items():
            self.assertEqual([it["name"] for it in operation["parameters"] if not it.get("description")], [], name)
        self.assertIn("abandoned", SCHEMAS["State"]["enum"])
        self.assertEqual(SCHEMAS["Priority"]["enum"], ["high", "normal", "low"])
        self.assertIn("text/csv", OPERATIONS["records_usage"]["responses"]["200"]["content"])

    def test_a_generated_client_has_every_operation_and_enqueues_waits_and_lists(self):
        generate = "openapi-python-client generate --path openapi.json --meta none --output-path generated"
        Path("generator.json").write_text('{"post_hooks": []}')
        subprocess.run([*generate.split(), "--config", "generator.json", "--fail-on-warning"], check=True)
        self.assertLessEqual(set(OPERATIONS), {file.stem for file in Path("generated/api").glob("*/*.py")})

        from generated import AuthenticatedClient
        from generated.api.jobs import jobs_show
        from generated.api.queues import enqueue_many, enqueue_one, jobs_list
        from generated.models import NewJob, Priority, State
        from generated.types import File

        client = AuthenticatedClient(os.environ["JOBCELL_URL"], os.environ["JOBCELL_TOKEN"])
        one = enqueue_one.sync("listed", client=client, body=File(b"one"), priority=Priority.HIGH)
        [two] = enqueue_many.sync("listed", client=client, body=[NewJob(payload="two")]).items
        jobs = [jobs_show.sync(it.id, client=client, wait="30s") for it in (one, two)]
        self.assertEqual([(job.state, job.result) for job in jobs], [(State.DONE, "one"), (State.DONE, "two")])
        self.assertCountEqual(jobs_list.sync("listed", client=client, state=State.DONE).items, jobs)

    def test_the_package_has_every_option_and_field(self):
        def fields(schema):
            return {name.removesuffix("_base64") for name in SCHEMAS[schema]["properties"]}

        for options, expected in [
            (jobcell_client.JobOptions, fields("NewJob") - {"payload"}),
            (jobcell_client.BatchOptions, query("batches_create")),
            (jobcell_client.ScheduleOptions, fields("NewSchedule") - {"type", "cron"}),
            (jobcell_client.DeployOptions, query("handlers_deploy") - {"source"}),
        ]:
            self.assertEqual(set(options.__annotations__), expected)
        for name in set(jobcell_client.__all__) & set(SCHEMAS) - {"NewJob"}:
            own = dataclasses.fields(getattr(jobcell_client, name))
            compare = self.assertLessEqual if name == "Deployed" else self.assertEqual
            compare({it.name for it in own}, fields(name), name)
            needed = {it.name for it in own if it.default is it.default_factory}
            self.assertLessEqual(needed, set(SCHEMAS[name]["required"]), name)

    def test_a_type_checker_knows_the_installed_package(self):
        Path("typed.py").write_text(
            "from jobcell_client import AsyncClient, Client\n"
            "text: str = Client().wait(Client().enqueue('a', delay=1).id).text()\n"
            "async def wrong() -> int:\n    return (await AsyncClient().enqueue('a', priority='top')).id\n"
        )
        said = subprocess.run(
            [sys.executable, "-m", "mypy", "--strict", "typed.py"], capture_output=True, text=True, check=False
        )
        self.assertEqual([line.split(":")[1] for line in said.stdout.splitlines()[:-1]], ["4", "4"], said.stdout)

    def test_a_body_over_the_limit_gets_its_413_with_or_without_a_length(self):
        url = f"{os.environ['JOBCELL_URL']}/v1/queues/echo/jobs"
        for body in [bytes(200 << 20), (bytes(1 << 20) for _ in range(200))]:
            request = urllib.request.Request(url, body, {"authorization": f"Bearer {os.environ['JOBCELL_TOKEN']}"})
            with self.assertRaises(urllib.error.HTTPError) as raised:
                urllib.request.urlopen(request)
            self.assertEqual(json.load(raised.exception)["status"], 413)
