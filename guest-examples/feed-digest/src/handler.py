"""Lists the items of an RSS feed that have appeared since the last job for that feed, in the reader's time zone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

import jobcell
import requests
from defusedxml import ElementTree


@dataclass
class Subscription:
    url: str
    time_zone: str = "UTC"


@dataclass(order=True)
class Item:
    published: datetime
    title: str
    link: str


@jobcell.handler
def digest(subscription: Subscription) -> list[Item]:
    response = requests.get(subscription.url, timeout=10)
    if response.status_code in (404, 410):
        raise jobcell.Abandon(f"{subscription.url} is gone")
    response.raise_for_status()

    zone, key = ZoneInfo(subscription.time_zone), f"newest:{subscription.url}"
    items = sorted(
        Item(parsedate_to_datetime(published).astimezone(zone), item.findtext("title", ""), item.findtext("link", ""))
        for item in ElementTree.fromstring(response.content).iter("item")
        if (published := item.findtext("pubDate"))
    )
    seen = jobcell.state.get(key, datetime) or datetime.min.replace(tzinfo=UTC)
    new = [item for item in items if item.published > seen]
    if new:
        jobcell.state.set(key, new[-1].published)
    return new
