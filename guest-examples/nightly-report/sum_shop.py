"""Sums one shop's sales of one day, into a line of the report."""

from dataclasses import dataclass
from datetime import date

import jobcell


@dataclass
class Part:
    day: date
    shop: str


@jobcell.handler
def sum_shop(part: Part) -> str:
    sales = jobcell.state.get(f"sales/{part.day}/{part.shop}", list[int]) or []
    return f"{part.shop} {sum(sales)} EUR"
