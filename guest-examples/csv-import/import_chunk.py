"""Stores a chunk's orders, in euros. If one row is bad, none is stored, so a retry begins afresh."""

import csv
from decimal import Decimal

import jobcell


@jobcell.handler
def import_chunk() -> dict[str, int]:
    orders = cents = 0
    with open("/in/chunk.csv", newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rate = jobcell.state.get(f"rates/{row['currency']}", Decimal)
            if rate is None:
                raise jobcell.Abandon(f"order {row['order']} is in {row['currency']}, which has no rate")
            amount = round(Decimal(row["amount"]) * rate * 100)
            # To store them in a database instead, use `jobcell.sql` and deploy with --transactional.
            jobcell.state.set(f"orders/{row['order']}", {"cents": amount})
            orders += 1
            cents += amount
    return {"orders": orders, "cents": cents}
