"""What componentize-py loads. All at the top runs once, at build time, and is in the snapshot that jobs start from.

With a handler in the plan, the snapshot has it loaded. Without one it is a runtime, which loads source in each job.
"""

import base64
import importlib
import json
import os
import sys
from collections.abc import Callable

import jobcell_adapters
import jobcell_files
import jobcell_immortals
import jobcell_imports
import jobcell_places
import jobcell_random

# componentize-py mounts the folders that `jobcell build` names as /0 to /3.
_ROOTS = {"/0": "sdk", "/1": "src", os.path.dirname(os.path.dirname(importlib.__file__)): "python", "/2": "packages"}

# These would otherwise be compiled again in every job that needs them.
_COMMON = "_strptime encodings.ascii encodings.idna encodings.latin_1 encodings.utf_8_sig linecache"
_IN_RUNTIME = """argparse ast bisect calendar configparser copy csv dataclasses datetime decimal difflib email.message
    email.contentmanager email.generator
    email.mime.application email.mime.multipart email.mime.text email.parser email.policy email.utils encodings.cp1252
    encodings.cp437 encodings.utf_16 fractions glob gzip hashlib heapq hmac html.parser http.client http.cookies
    importlib.resources ipaddress logging mimetypes pathlib pickle pprint secrets shlex shutil sqlite3 statistics string
    struct tarfile tempfile textwrap tomllib unicodedata urllib.request uuid xml.etree.ElementTree zoneinfo"""

with open("/3/plan.json", encoding="utf-8") as _file:
    _plan = json.load(_file)

sys.dont_write_bytecode = True
_files = jobcell_files.Files(_ROOTS)
_files.install()
jobcell_imports.Finder(_files).install()
jobcell_adapters.install()
jobcell_random.install()

for _name in (_COMMON if _plan["handler"] else f"{_COMMON} {_IN_RUNTIME}").split():
    importlib.import_module(_name)
_sdk = importlib.import_module("jobcell._handler")
_source = importlib.import_module("jobcell_source")
jobcell_immortals.mark_all_objects()

if _plan["handler"]:
    importlib.import_module(_plan["handler"])
for _name, _is_needed in _plan["modules"].items():
    try:
        importlib.import_module(_name)
    except Exception:
        if _is_needed:
            raise

_run: Callable[[bytes], bytes] | None = _sdk.prepare() if _plan["handler"] else None
jobcell_places.forget()
importlib.import_module("jobcell_warm_up").run()


def load_project(module: str, files: dict[str, str]) -> None:
    """What a quick build of a project has as its source."""
    for name, contents in files.items():
        _files.add(f"src/{name}", base64.b64decode(contents))
    importlib.import_module(module)


class Handler:
    def run(self, payload: bytes) -> bytes:
        jobcell_random.begin_job()
        jobcell_places.begin_job()
        return bytes(_sdk.reporting(_run_or_compile, payload))


def _run_or_compile(payload: bytes) -> bytes:
    global _run
    _run = _run or _source.load_program()
    return _run(payload) if _run else bytes(_source.compile_program(payload))
