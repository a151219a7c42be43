"""Stops Python from counting references to the SDK and the modules that are loaded with it.

A count is in its object. So a job would write to each page whose objects it only reads, and the host must restore those.
"""

import gc
from types import CodeType


def mark_all_objects() -> None:
    """Call it before the author's code is loaded, whose objects must still end with their last reference."""
    try:
        from jobcell_refcounts import make_immortal
    except ImportError:
        # The project has chosen a componentize-py with another Python.
        return

    gc.collect()
    found = gc.get_objects()
    while found:
        it = found.pop()
        if make_immortal(it):
            found += gc.get_referents(it)
            # The collector follows neither keys that are text, nor code.
            if type(it) is dict:
                found += it
            elif type(it) is CodeType:
                found += it.co_consts, it.co_names, it.co_filename, it.co_name, it.co_qualname
