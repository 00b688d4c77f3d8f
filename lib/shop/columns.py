"""What an export's columns and events mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lib.errors import InputError

# For each role, groups of names. An earlier group wins, and two columns from one group are ambiguous.
NAMES = {
    "visitor": (
        "sessionid usersession session visitid visit sessionkey gasessionid",
        "visitorid userid user visitor customerid customer clientid userpseudoid anonymousid",
    ),
    "product": ("productid itemid objectid articleid", "sku", "product item", "productname itemname"),
    "event": ("event eventtype eventname", "action actiontype behavior behaviour behaviortype"),
    "time": (
        *("timestamp", "eventtimestamp", "eventtime", "datetime", "eventdatetime", "time", "ts", "createdat"),
        *("occurredat", "viewedat", "lastmodified", "eventdate", "date"),
    ),
}
VIEWS = (
    "view views viewed pageview pageviews productview productviewed viewedproduct viewitem viewproduct "
    "viewcontent detail productdetail pv"
)
CLICKS = "click clicks"  # views, in a log that has more of them than of any other word for one
ORDERS = (
    "purchase purchases purchased order orders ordered ordercompleted completedorder orderplaced placedorder "
    "orderedproduct checkoutcompleted ecommerceorder ecommercepurchase transaction buy bought"
)
# What exports write for an empty cell, in lower case.
# A product may really be called NA or null, but nothing else is.
NO_PRODUCT = ("", "(not set)", "(none)", "(null)", "(other)", "\\n", "<na>", "#n/a")
NO_VALUE = (*NO_PRODUCT, "null", "none", "nil", "na", "n/a", "nan", "undefined", "unknown", "-")


@dataclass(frozen=True)
class Layout:
    """Names that differ from the usual ones. A column may also be given by its number, from 1."""

    visitor: str | None = None
    product: str | None = None
    event: str | None = None
    margin: str | None = None  # what a purchase of the row's product earns
    views: Sequence[str] = ()
    orders: Sequence[str] = ()
    time: str | None = None  # a date and time, or a number that orders a visitor's rows

    def knows(self, name: str) -> bool:
        usual = " ".join(group for groups in NAMES.values() for group in groups).split()
        return plain(name) in {*usual, *map(plain, filter(None, self.given.values()))}

    @property
    def given(self) -> dict[str, str | None]:
        roles = {"visitor": self.visitor, "product": self.product, "event": self.event, "margin": self.margin}
        return {
            role: None if name is None else str(name) for role, name in (roles | {"time": self.time}).items()
        }

    def places(self, names: Sequence[str]) -> dict[str, int]:
        """Where each role's column is. `event` and `time` are optional, and `margin` is only on request."""
        places: dict[str, int] = {}
        for role, given in self.given.items():
            matches = [
                at for at in columns_for(NAMES.get(role, ()), given, names) if at not in places.values()
            ]
            if len(matches) == 1:
                places[role] = matches[0]
            elif matches or given or role in ("visitor", "product"):
                if matches:
                    cause = " and ".join(repr(names[at]) for at in matches) + " could each be"
                else:
                    cause = f"found no column {given!r} for" if given else "found no column for"
                raise InputError(
                    f"{cause} the {role}; name one with --{role}-column. "
                    f"The columns are: {', '.join(name[:40] for name in names[:60]) or 'none'}"
                )
        return places

    def meanings(self, counts: Mapping[str, int]) -> dict[str, str]:
        """`view` or `order`, for the events that are either. `counts` are of rows that name a product."""
        events = list(counts)
        present = {plain(event) for event in events}
        for word in (*self.views, *self.orders):
            if plain(word) not in present:
                raise InputError(f"there is no event {word!r}. The events are: {', '.join(events[:20])}")

        def rows(words: str) -> int:
            return sum(count for event, count in counts.items() if plain(event) in words.split())

        words = dict.fromkeys(() if self.views else max(VIEWS, CLICKS, key=rows).split(), "view")
        words |= dict.fromkeys(() if self.orders else ORDERS.split(), "order")
        words |= dict.fromkeys(map(plain, self.views), "view")
        words |= dict.fromkeys(map(plain, self.orders), "order")
        if "view" not in map(words.get, present):
            raise InputError(
                f"no event is a view; name one with --view-event. The events are: {', '.join(events[:20])}"
            )
        return {event: words[plain(event)] for event in events if plain(event) in words}


def names_an_event(text: str) -> bool:
    return plain(text) in f"{VIEWS} {ORDERS}".split()


def plain(name: str) -> str:
    """Also without a type after a colon, as RecBole writes `item_id:token`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


def columns_for(usual: Sequence[str], given: str | None, names: Sequence[str]) -> list[int]:
    """By the name given, else by its number from 1. With none given, by the first group that has any."""
    if not given:
        groups = (group.split() for group in usual)
        found = ([at for at, name in enumerate(names) if plain(name) in group] for group in groups)
        return next(filter(None, found), [])
    exact = [at for at, name in enumerate(names) if name == given]
    alike = [at for at, name in enumerate(names) if plain(name) == plain(given)]
    return exact or alike or [at for at in range(len(names)) if str(at + 1) == given]
