"""What a shop knows of its products, and the limits that it sets on rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lib.amounts import amounts
from lib.errors import InputError
from lib.shop.columns import NAMES, NO_PRODUCT, NO_VALUE, columns_for, plain
from lib.tables import Table, open_table

MAX_PRODUCTS = 1_000_000
# As `columns.NAMES`.
FACTS = {
    "product": (NAMES["product"][0], "id", "sku variantsku", "product item"),
    "name": ("name productname itemname", "title producttitle"),
    "category": ("category productcategory itemcategory", "categoryid categorycode", "type producttype"),
    "margin": ("margin profit unitmargin grossmargin",),
    "stock": ("stock instock", "inventory quantity qty available availability stockstatus"),
    "exclude": ("exclude excluded",),
    "pinned": ("pinned pin pins",),
    "never": ("never neverwith",),
}
FOOTERS = "", "total", "totals", "grandtotal", "sum"  # as the id of a row that is no product
YES, NO = ("yes", "y", "true", "x", "instock", "available"), ("no", "n", "false", "outofstock", "soldout")


@dataclass(frozen=True)
class Assortment:
    """The arrays have an entry for each product."""

    ids: np.ndarray
    names: np.ndarray  # "" if unknown
    category: np.ndarray  # a number; -1 if unknown
    showable: np.ndarray  # in stock, and not excluded
    pins: np.ndarray  # (pages, slots), where a page's own product stands for none
    never: Mapping[int, list[int]] = field(default_factory=dict)  # what some pages must not show
    margins: np.ndarray | None = None
    max_share: float = 1.0  # of the pages, that one product may be on

    @classmethod
    def plain(cls, ids: np.ndarray, margins: np.ndarray | None = None) -> Self:
        """With no limits."""
        n = len(ids)
        return cls(ids, np.full(n, ""), np.full(n, -1), np.ones(n, bool), np.zeros((n, 0), int), {}, margins)

    @property
    def rewards(self) -> np.ndarray:
        return np.ones(len(self.ids)) if self.margins is None else self.margins

    @property
    def cap(self) -> int:
        return int(self.max_share * len(self.ids) + 1e-9)

    def allows(self, pages: np.ndarray, products: np.ndarray) -> np.ndarray:
        return self.showable[products] & ~np.isin(pages * len(self.ids) + products, self._barred)

    @cached_property
    def _barred(self) -> np.ndarray:
        return np.array([page * len(self.ids) + q for page, products in self.never.items() for q in products])


@dataclass(frozen=True)
class Listing:
    """A shop's file of products."""

    facts: pd.DataFrame  # by id: `showable`, and any of `name`, `category`, `margin`, `pinned`, `never`
    columns: dict[str, str]  # each fact's name in the file


def read_listing(source: pd.DataFrame | Path | str, margin_column: str | None) -> Listing:
    def knows(name: str) -> bool:
        return plain(name) in " ".join(chain(*FACTS.values())).split()

    with open_table(source, knows) as table:
        places = _places(table, margin_column)
        columns = {fact: table.names[at] for fact, at in places.items()}
        read = table.read(list(places.values()), MAX_PRODUCTS)
        if read.cut_off:
            raise InputError(f"line {read.cut_off} is cut off")
        cells = read.text.set_axis(list(places), axis=1).fillna("")
        cells = cells[~cells["product"].str.lower().isin(NO_PRODUCT)].drop_duplicates().set_index("product")
        if not cells.index.is_unique:
            raise InputError(
                f"the product {cells.index[cells.index.duplicated()][0]!r} has two rows that differ"
            )
        facts = cells.filter(["name", "category", "pinned", "never"]).assign(showable=True)
        if "stock" in cells:
            facts["showable"] &= _is_yes(cells["stock"], columns["stock"], if_empty=True)
        if "exclude" in cells:
            facts["showable"] &= ~_is_yes(cells["exclude"], columns["exclude"], if_empty=False)
        if "margin" in cells and not _is_empty(cells["margin"]).all():
            facts["margin"] = amounts(cells["margin"][~_is_empty(cells["margin"])], columns["margin"])
    return Listing(facts, columns)


def assortment_of(
    viewed: pd.Index, margins: pd.Series | None, listing: Listing | None, size: int, left_out: pd.Index
) -> tuple[Assortment, list[str]]:
    """Of the products that were viewed or are listed, with doubts for the shop to check."""
    facts, doubts = pd.DataFrame(index=viewed), []
    if listing:
        new = listing.facts.index.difference(viewed)
        footers = new[new.map(plain).isin(FOOTERS)]
        facts = listing.facts.drop(left_out.union(footers), errors="ignore")
    if len(unlisted := viewed.difference(facts.index)):
        if len(unlisted) == len(viewed):
            raise InputError(
                f"no product of the log, such as {viewed[0]!r}, is in the file of products"
                + "".join(f", which has ids such as {id!r}" for id in facts.index[:1])
            )
        doubts.append(f"viewed products that are not in your file may be recommended: {some_of(unlisted)}")
    # Not by popularity, or a tie in a held-out test would be broken by what came later.
    ids = viewed.union(facts.index).sort_values()
    facts = facts.reindex(ids).sort_index(key=lambda ids: ids.str.lower(), kind="stable")
    ids, unknown = facts.index, pd.Series("", facts.index, "str")
    showable = facts.get("showable", unknown).ne(False).to_numpy()
    if not showable.any():
        raise InputError("every product is excluded or out of stock")

    (never, strays), (pinned, more) = (_lists(facts.get(name, unknown)) for name in ("never", "pinned"))
    if strays := strays + more:
        doubts.append(f"ids under pinned or never are not among the products: {some_of(strays)}")
    category = facts.get("category", unknown).fillna("")
    assortment = replace(
        Assortment.plain(ids.to_numpy(object)),
        names=facts.get("name", unknown).fillna("").to_numpy(object),
        category=pd.factorize(category.str.casefold().mask(_is_empty(category)))[0],
        showable=showable,
        never=never,
    )
    margins = facts.get("margin", margins)
    if margins is not None:
        margins = margins.reindex(ids)
        if not (margins > 0).any():
            raise InputError("no product has a margin above 0")
        if margins.isna().any():
            doubts.append(f"products with no margin get the median: {some_of(ids[margins.isna()])}")
        if (losing := (margins < 0) & showable).any():
            doubts.append(
                f"products that lose money may be recommended, unless excluded: {some_of(ids[losing])}"
            )
        assortment = replace(assortment, margins=margins.fillna(margins.median()).to_numpy(float))
    pins, unused = _pins(pinned, assortment, size)
    return replace(assortment, pins=pins), doubts + unused


def _places(table: Table, margin_column: str | None) -> dict[str, int]:
    places: dict[str, int] = {}
    for fact, usual in FACTS.items():
        if fact == "margin" and margin_column:
            usual = (plain(margin_column), *usual)
        matches = columns_for(usual, None, table.names)
        if len(matches) > 1:
            raise InputError(
                f"{' and '.join(repr(table.names[at]) for at in matches)} could each be the {fact}; keep one"
            )
        if matches:
            places[fact] = matches[0]
    if "product" not in places:
        names = ", ".join(name[:40] for name in table.names[:60]) or "none"
        raise InputError(f"found no column of ids; name it product_id. The columns are: {names}")
    return places


def _is_empty(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(NO_VALUE)


def _is_yes(cells: pd.Series, column: str, if_empty: bool) -> pd.Series:
    """By a word, or by a number above 0."""

    def is_yes(cell: str) -> bool:
        if cell.lower() in NO_VALUE:
            return if_empty
        if plain(cell) in (*YES, *NO):
            return plain(cell) in YES
        if not re.fullmatch(r"[-+]?\d[\d.,\s'’]*", cell):
            raise InputError(f"the column {column!r} holds {cell[:40]!r}; write yes, no or a number")
        return not cell.startswith("-") and bool(re.search("[1-9]", cell))

    return cells.map({cell: is_yes(cell) for cell in cells.unique()}).astype(bool)


def _lists(cells: pd.Series) -> tuple[dict[int, list[int]], list[str]]:
    """For each row, the numbers of the products that its cell names; and the ids that name none."""
    numbers = {id: number for number, id in enumerate(cells.index)}

    def ids_in(text: str, separators: str) -> list[str]:
        if text in numbers or not separators:  # an id may itself hold a separator
            return [text] if text else []
        return [id for part in text.split(separators[0]) for id in ids_in(part.strip(), separators[1:])]

    filled = cells[cells.isin(cells.index) | ~_is_empty(cells.fillna(""))]
    named = {numbers[page]: dict.fromkeys(ids_in(text, "|;, ")) for page, text in filled.items()}
    known = {page: [numbers[id] for id in ids if id in numbers] for page, ids in named.items()}
    return known, [id for ids in named.values() for id in ids if id not in numbers]


def _pins(wanted: dict[int, list[int]], assortment: Assortment, size: int) -> tuple[np.ndarray, list[str]]:
    """Stock, exclusions and the slate's size come before a pin."""
    pins = np.repeat(np.arange(len(assortment.ids))[:, None], size if wanted else 0, axis=1)
    pages = []
    for page, products in wanted.items():
        barred = (page, *assortment.never.get(page, ()))
        allowed = [product for product in products if assortment.showable[product] and product not in barred]
        pins[page, : len(allowed)] = allowed[:size]
        if products != allowed[:size]:
            pages.append(assortment.ids[page])
    doubt = "pins are left out that may not be shown there, or exceed --slate, on the pages of"
    return pins, [f"{doubt} {some_of(pages)}"] if pages else []


def some_of(ids: Sequence[str]) -> str:
    shown = ", ".join(repr(id[:40]) for id in ids[:3])
    return f"{shown} and {len(ids) - 3:,} more" if len(ids) > 3 else shown
