"""Compiles a handler's source, and loads the result. `runtime` in wit/job.wit has the protocol."""

import ast
import json
import linecache
import marshal
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import jobcell_places
from jobcell import Abandon
from jobcell._handler import describe, prepare
from wit_world.imports import batches, children, config, context, http, mail, progress, runtime, sql, state, steps

_IN_RUNTIME = {"jobcell", "jobcell_entry", "tzdata", "wit_world", "componentize_py_types"}
_FOLDERS = ("/in", "/out", "/tmp", "/assets")


class _NeedsJob(BaseException):
    """The check has got as far as it can."""


def load_program() -> Callable[[bytes], bytes] | None:
    program = runtime.program()
    return None if program is None else load(*marshal.loads(program))


def load(name: str, text: str, code: CodeType) -> Callable[[bytes], bytes]:
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    if not name.startswith("sdk/"):
        jobcell_places.watch(code)
    module = sys.modules["handler" if not name.startswith("sdk/") else "jobcell_project"] = ModuleType("handler")
    module.__file__ = name
    exec(code, module.__dict__)  # noqa: S102 (the handler)
    return prepare()


def compile_program(payload: bytes) -> bytes:
    source = json.loads(payload)
    name, text = source["name"], source["text"]
    try:
        code = compile(text, name, "exec", dont_inherit=True)
        if source["purpose"] == "check":
            _check(name, text, code)
    except Abandon:
        raise
    except BaseException as error:  # noqa: BLE001 (whatever it is, the deploy is refused)
        kind, message, _ = describe(error)
        raise Abandon(f"{kind}: {message}") from None
    return marshal.dumps((name, text, code))


def _check(name: str, text: str, code: CodeType) -> None:
    for module, line in _imports(ast.parse(text)):
        if module.partition(".")[0] not in sys.stdlib_module_names | _IN_RUNTIME:
            raise Abandon(
                f'{name}:{line} imports "{module}", and one file can only import jobcell and the standard library\n'
                "help: for packages or more files, use a project: `jobcell new NAME --lang python`"
            )
    for interface in (batches, config, context, http, mail, progress, sql, state, steps):
        functions = [key for key, value in vars(interface).items() if isinstance(value, FunctionType)]
        vars(interface).update(dict.fromkeys(functions, _needs_job))
    vars(children)["Child"] = _needs_job
    try:
        load(name, text, code)
    except _NeedsJob:
        pass
    except (OSError, KeyError) as error:
        if not _is_for_want_of_a_job(error):
            raise


def _needs_job(*_: Any) -> NoReturn:
    raise _NeedsJob


def _is_for_want_of_a_job(error: OSError | KeyError) -> bool:
    """The check has neither the handler's folders nor its environment."""
    if isinstance(error, OSError):
        return str(error.filename).startswith(_FOLDERS)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return bool(trace and trace.tb_frame.f_globals["__name__"] == "os")


def _imports(node: ast.AST) -> Iterator[tuple[str, int]]:
    """Leaves out those that the code can do without."""
    match node:
        case ast.Import(names=names):
            yield from ((it.name, node.lineno) for it in names)
        case ast.ImportFrom(module=module, level=level):
            yield "." * level + (module or ""), node.lineno
        case ast.Try(handlers=[_, *_]):
            pass
        case ast.If(test=test) if "TYPE_CHECKING" in ast.unparse(test):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child)
