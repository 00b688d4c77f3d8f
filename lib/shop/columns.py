"""Which of an export's columns and events mean what."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from lib.errors import InputError

# For each role, groups of names. An earlier group wins, and two columns from one group are ambiguous.
NAMES = {
    "visitor": (
        "sessionid usersession session visitid visit sessionkey gasessionid",
        "visitorid userid user visitor customerid customer clientid userpseudoid anonymousid",
    ),
    "product": ("productid itemid objectid articleid", "sku", "product item", "productname itemname"),
    "event": ("event eventtype eventname", "action actiontype behavior behaviour behaviortype"),
}
VIEWS = "view views viewed pageview pageviews productview productviewed viewitem viewproduct detail pv"
CLICKS = "click clicks"  # views, in a log that has no other word for them
ORDERS = "purchase purchases purchased order orders ordered ordercompleted transaction buy bought"


@dataclass(frozen=True)
class Layout:
    """Names that differ from the usual ones."""

    visitor: str | None = None
    product: str | None = None
    event: str | None = None
    margin: str | None = None  # what a purchase of the row's product earns
    views: Sequence[str] = ()
    orders: Sequence[str] = ()

    def knows(self, name: str) -> bool:
        usual = " ".join(group for groups in NAMES.values() for group in groups).split()
        return plain(name) in {*usual, *map(plain, filter(None, astuple(self)[:4]))}

    def places(self, names: Sequence[str]) -> dict[str, int]:
        """Where each role's column is. A log may lack `event`, and has `margin` only on request."""
        places: dict[str, int] = {}
        for role, given in zip((*NAMES, "margin"), astuple(self), strict=False):
            groups = [[plain(given)]] if given else [group.split() for group in NAMES.get(role, ())]
            found = [[at for at, name in enumerate(names) if plain(name) in group] for group in groups]
            matches = [at for at in next(filter(None, found), []) if at not in places.values()]
            matches = [at for at in matches if names[at] == given] or matches
            if len(matches) == 1:
                places[role] = matches[0]
            elif matches or given or role in ("visitor", "product"):
                which = " and ".join(repr(names[at]) for at in matches)
                cause = (
                    f"{which} could each be"
                    if matches
                    else f"found no column {f'{given!r} ' * bool(given)}for"
                )
                raise InputError(
                    f"{cause} the {role}; name one with --{role}-column. "
                    f"The columns are: {', '.join(name[:40] for name in names[:60]) or 'none'}"
                )
        return places

    def meanings(self, events: Sequence[str]) -> dict[str, str]:
        """`view` or `order`, for those of `events` that are either."""
        present = {plain(event) for event in events}
        for word in (*self.views, *self.orders):
            if plain(word) not in present:
                raise InputError(f"there is no event {word!r}. The events are: {', '.join(events[:20])}")
        usual = VIEWS if present & set(VIEWS.split()) else CLICKS
        words = dict.fromkeys(() if self.views else usual.split(), "view")
        words |= dict.fromkeys(() if self.orders else ORDERS.split(), "order")
        words |= dict.fromkeys(map(plain, self.views), "view") | dict.fromkeys(
            map(plain, self.orders), "order"
        )
        if "view" not in map(words.get, present):
            raise InputError(
                f"no event is a view; name one with --view-event. The events are: {', '.join(events[:20])}"
            )
        return {event: words[plain(event)] for event in events if plain(event) in words}


def names_an_event(text: str) -> bool:
    return plain(text) in f"{VIEWS} {ORDERS}".split()


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
