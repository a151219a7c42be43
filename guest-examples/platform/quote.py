"""The bakery's first handler. It fails for a product that it does not know."""

import jobcell

CENTS = {"bread": 350}


@jobcell.handler
def quote(product: str) -> str:
    return f"{product} costs {CENTS[product]} cents"
