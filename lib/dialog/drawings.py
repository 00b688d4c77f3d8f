"""Demo data: drawn shoes, in which each of the six attributes can be seen.

Each attribute also sets the colour of one part, since an untrained ResNet sees colour better than shape.
A point of an outline is (x, height above the sole), in pixels, on a shoe that faces right and has no heel.
"""

import io
import textwrap
from functools import cache

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from lib.dialog.catalogue import Attributes, Catalogue

Points = list[tuple[float, float]]
SIZE, FLOOR = (136, 102), 93
ZOOM = 2  # drawn larger and then shrunk, for smooth edges
INK, SKIN, CREAM = "#2b2622", "#f0bf9b", "#fffaf0"

# subcategory: (category, colour of the upper, its outline from the heel to the instep)
STYLES: dict[str, tuple[str, str, Points]] = {
    "Oxfords": ("Shoes", "#96602d", [(18, 27), (19, 27), (36, 21), (51, 25), (56, 33)]),
    "Sneakers": ("Shoes", "#4b8fc4", [(16, 35), (26, 35), (36, 25), (47, 30), (50, 42)]),
    "Heels": ("Shoes", "#b32438", [(20, 27), (20, 27), (32, 13), (56, 8), (58, 27), (58, 27)]),
    "Ankle": ("Boots", "#55555c", [(21, 26), (18, 46), (18, 46), (53, 46), (53, 46), (53, 32)]),
    "Knee High": ("Boots", "#63457f", [(23, 27), (14, 54), (15, 65), (15, 65), (53, 65), (53, 65), (50, 33)]),
    "Flat": ("Sandals", "#df9232", [(20, 24), (20, 24), (54, 30), (54, 30)]),
    "Slipper Flats": ("Slippers", "#e9a3c4", [(16, 7), (54, 6), (54, 6), (54, 30), (54, 30)]),
}
HEELS = {"Flat": (0, "#8a8a8a"), "Low": (7, "#2f8f6f"), "Medium": (15, "#d1a826"), "High": (24, "#a3205f")}
GENDERS = {"Women": "#ffe9dc", "Men": "#dcefff", "Girls": "#f3dcff", "Boys": "#e0ffdc"}
TOES: dict[str, tuple[str, Points]] = {
    "Round Toe": ("#27336e", [(110, 18), (121, 11), (120, 0)]),
    "Pointed Toe": ("#1f5c3a", [(108, 12), (130, 0), (130, 0)]),
    "Square Toe": ("#c2571a", [(118, 16), (118, 16), (118, 0), (118, 0)]),
    "Open Toe": (SKIN, [(104, 13), (104, 13), (104, 0), (104, 0)]),
}
CLOSURES = {
    "Lace up": "#fff27a",
    "Zipper": "#9eeaf5",
    "Buckle": "#3f9e45",
    "Hook and Loop": "#f2624a",
    "Slip-On": "",
}
CHOICES: dict[str, dict] = {
    "SubCategory": STYLES,
    "HeelHeight": HEELS,
    "Closure": CLOSURES,
    "Gender": GENDERS,
    "ToeStyle": TOES,
}


def draw_catalogue(n_items: int, rng: np.random.Generator) -> Catalogue:
    """Two colourways of each product. Some heel and toe labels are empty, as in the real catalogue."""
    n_products = (n_items + 1) // 2
    products = pd.DataFrame({name: rng.choice(list(values), n_products) for name, values in CHOICES.items()})
    products.insert(0, "Category", [STYLES[style][0] for style in products["SubCategory"]])
    product = np.arange(n_items) // 2
    table = products.iloc[product].reset_index(drop=True)
    drawn = cache(draw_shoe)  # there are fewer kinds of shoe than items
    images = [_varied(drawn(*shoe), rng) for shoe in table[list(CHOICES)].itertuples(index=False)]
    for name in ("HeelHeight", "ToeStyle"):
        table.loc[(rng.random(n_products) < 0.2)[product], name] = ""
    attributes = Attributes.of(table)
    ids = np.array([f"{number // 2}-{number % 2}" for number in range(n_items)])
    return Catalogue(attributes, ids, product.astype(str), attributes.labels(table), images)


def _varied(shoe: Image.Image, rng: np.random.Generator) -> bytes:
    """A little off centre, and in a tint that stands for its colourway."""
    image = Image.new("RGB", SIZE, shoe.getpixel((0, 0)))
    image.paste(shoe, tuple(rng.integers(-3, 4, 2).tolist()))
    tint = np.tile(rng.uniform(0.88, 1.0, 3), (image.width, 1))  # a whole row is faster
    return _saved(Image.fromarray((np.asarray(image) * tint).astype(np.uint8)), "JPEG")


def _saved(image: Image.Image, kind: str) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=90)
    return file.getvalue()


class Pen:
    """Bends what it draws over a heel of height `lift`."""

    def __init__(self, image: Image.Image, lift: float) -> None:
        self.draw, self.lift = ImageDraw.Draw(image), lift

    def pixels(self, points: Points | np.ndarray) -> list[float]:
        x, height = np.transpose(points)
        arch = (1 + np.cos(np.pi * np.clip((x - 36) / 54, 0, 1))) / 2
        return (ZOOM * np.stack([x, FLOOR - height - self.lift * arch], 1)).ravel().tolist()

    def shape(self, points: Points, colour: str) -> None:
        """Its corners are rounded, but for those that are given twice."""
        outline = np.array(points, dtype=float)
        for _ in range(3):  # Chaikin's corner cutting
            step = (np.roll(outline, -1, 0) - outline) / 4
            outline = np.stack([outline + step, outline + 3 * step], 1).reshape(-1, 2)
        self.draw.polygon(self.pixels(outline), colour, INK)

    def line(self, points: Points, colour: str, width: float) -> None:
        self.draw.line(self.pixels(points), colour, round(ZOOM * width), joint="curve")

    def dot(self, x: float, height: float, radius: float, colour: str) -> None:
        self.draw.circle(self.pixels([(x, height)]), ZOOM * radius, colour, INK)


def draw_shoe(style: str, heel: str, closure: str, gender: str, toe: str) -> Image.Image:
    (lift, heel_colour), (toe_colour, tip) = HEELS[heel], TOES[toe]
    image = Image.new("RGB", (ZOOM * SIZE[0], ZOOM * SIZE[1]), GENDERS[gender])
    pen = Pen(image, lift)
    pen.draw.polygon(pen.pixels([(17, 0), (38, 0), (34, -lift - 4), (21, -lift - 4)]), heel_colour, INK)
    _upper(pen, style, GENDERS[gender])
    if toe == "Open Toe":
        pen.shape([(92, 17), (92, 17), (106, 12), (106, 0), (92, 0), (92, 0)], SKIN)
        for x, height, radius in ((115, 5, 5), (109, 4.5, 4.5), (103, 4, 4), (97, 3.5, 3.5)):
            pen.dot(x, height, radius, SKIN)
    else:
        pen.shape([(92, 18), (92, 18), *tip, (90, 0), (90, 0)], toe_colour)
    pen.line([(x, -1.5) for x in np.linspace(16, max(tip[-1][0], 120), 30)], heel_colour, 4)
    _fasten(pen, closure)
    pen.draw.text((ZOOM * 130, ZOOM * 6), gender.upper(), INK, anchor="rt", font_size=ZOOM * 12)
    return image.reduce(ZOOM)


def _upper(pen: Pen, style: str, background: str) -> None:
    category, colour, outline = STYLES[style]
    sole: Points = [(x, 0) for x in (96, 96, 84, 72, 60, 48, 36, 18, 18)]
    pen.shape([(14, 6 if category == "Slippers" else 12), *outline, (74, 24), (96, 17), *sole], colour)
    if category == "Sandals":
        pen.shape([(22, 3), (21, 18), (34, 20), (36, 3)], background)
        pen.shape([(40, 3), (39, 21), (53, 23), (54, 3)], background)
        pen.shape([(82, 3), (82, 18), (89, 16), (88, 3)], background)
    elif category == "Slippers":
        for height in range(6, 32, 5):  # fur
            pen.dot(52, height, 4.5, CREAM)
    elif style == "Sneakers":
        pen.line([(x, 3) for x in range(17, 92, 4)], CREAM, 5)
        pen.line([(24, 19), (36, 11), (52, 18)], CREAM, 2.5)


def _fasten(pen: Pen, closure: str) -> None:
    colour = CLOSURES[closure]
    if closure == "Lace up":
        for x, top in ((58, 28), (67, 25), (76, 22)):
            pen.line([(x, top), (x + 7, top - 12)], colour, 2)
            pen.line([(x + 9, top - 3), (x - 2, top - 9)], colour, 2)
        pen.shape([(59, 29), (53, 41), (62, 42)], colour)  # the bow
        pen.shape([(59, 29), (69, 39), (73, 31)], colour)
    elif closure == "Zipper":
        pen.line([(58, 25), (86, 8)], colour, 6)
        for x in range(60, 86, 3):  # teeth
            height = 25 - (x - 58) * 0.6
            pen.line([(x - 1, height - 1.5), (x + 1, height + 1.5)], INK, 1)
        pen.shape([(58, 27), (63, 26), (65, 8), (57, 8)], CREAM)  # the pull
    elif closure == "Buckle":
        pen.line([(72, 26), (66, 1)], colour, 10)
        pen.line([(63, 20), (77, 18), (75, 8), (61, 10), (63, 20), (70, 19), (69, 12)], "#ffd75e", 2)
    elif closure == "Hook and Loop":
        for x, top in ((61, 29), (75, 24)):
            pen.shape([(x, top), (x, top), *[(x + 10, top - 3)] * 2, (x + 5, 3), (x - 5, 5)], colour)


def key() -> pd.DataFrame:
    """For `plots.gallery`: a row for each attribute, in which a plain shoe takes each of its values."""
    plain = dict(zip(CHOICES, ("Oxfords", "Low", "Slip-On", "Men", "Round Toe"), strict=True))
    rows = []
    for name, values in CHOICES.items():
        for value in values:
            title = f"{STYLES[value][0]}:\n{value}" if values is STYLES else value
            shoe = draw_shoe(*(plain | {name: value}).values())
            rows.append((name, _saved(shoe, "PNG"), title, ""))
    return pd.DataFrame(rows, columns=["row", "image", "title", "caption"])


def sketch(labels: str) -> bytes:
    """A stand-in for a photograph that is not at hand, from `Attributes.describe`. It is marked as such."""
    words = labels.split(", ")

    def first(choices: dict, default: str) -> str:
        return next((word for word in words if word in choices), default)

    usual = {"Boots": "Ankle", "Sandals": "Flat", "Slippers": "Slipper Flats"}.get(words[0], "Sneakers")
    heel = next((word[0] for word in words if word[1:3] == "in"), "0")
    drawn = draw_shoe(
        first(STYLES, usual),
        list(HEELS)[min(int(heel), 3)],
        first(CLOSURES, "Slip-On"),
        first(GENDERS, "Men"),
        first(TOES, "Round Toe"),
    )
    image = Image.new("RGB", (136, 150), "white")
    image.paste(drawn)
    ImageDraw.Draw(image).text(
        (1, 102), textwrap.fill(f"drawn: {labels}", 29), "black", spacing=1, font_size=9
    )
    return _saved(image, "PNG")
