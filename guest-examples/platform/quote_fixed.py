"""The bakery's second handler, which knows cake."""

import jobcell

CENTS = {"bread": 350, "cake": 1200}


@jobcell.handler
def quote(product: str) -> str:
    return f"{product} costs {CENTS[product]} cents"
