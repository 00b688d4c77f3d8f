"""Demo data: drawn shoes whose look follows the six attributes.

Each attribute also sets the colour of one part, since an untrained ResNet sees colour better than shape.
"""

import io
import textwrap

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from lib.dialog.catalogue import Attributes, Catalogue

# subcategory: (category, height of the shaft in pixels, colour of the upper)
STYLES = {
    "Oxfords": ("Shoes", 22, "#8c510a"),
    "Sneakers": ("Shoes", 28, "#4393c3"),
    "Heels": ("Shoes", 16, "#b2182b"),
    "Ankle": ("Boots", 40, "#404040"),
    "Knee High": ("Boots", 62, "#542788"),
    "Flat": ("Sandals", 20, "#e08214"),
    "Slipper Flats": ("Slippers", 14, "#f1b6da"),
}
HEELS = {"Flat": (2, "#999999"), "Low": (9, "#00a087"), "Medium": (17, "#e6c200"), "High": (26, "#d01c8b")}
CLOSURES = {
    "Lace up": "#ffff66",
    "Zipper": "#00e5ff",
    "Buckle": "#33cc33",
    "Hook and Loop": "#ff5533",
    "Slip-On": "",
}
GENDERS = {"Women": "#ffe9dc", "Men": "#dcefff", "Girls": "#f3dcff", "Boys": "#e0ffdc"}
TOES = {
    "Round Toe": (0, "#1b1b8f"),
    "Pointed Toe": (14, "#006837"),
    "Square Toe": (0, "#ff8c00"),
    "Open Toe": (0, "#f5c9a5"),
}


def draw_catalogue(n_items: int, rng: np.random.Generator) -> Catalogue:
    """Two colourways of each product. Some heel and toe labels are empty, as in the real catalogue."""
    n_products = (n_items + 1) // 2
    choices: dict[str, dict] = {
        "SubCategory": STYLES,
        "HeelHeight": HEELS,
        "Closure": CLOSURES,
        "Gender": GENDERS,
        "ToeStyle": TOES,
    }
    products = pd.DataFrame({name: rng.choice(list(values), n_products) for name, values in choices.items()})
    products.insert(0, "Category", [STYLES[style][0] for style in products["SubCategory"]])
    product = np.arange(n_items) // 2
    table = products.iloc[product].reset_index(drop=True)
    images = [draw_shoe(shoe, rng) for shoe in table.to_dict("records")]
    for name in ("HeelHeight", "ToeStyle"):
        table.loc[(rng.random(n_products) < 0.2)[product], name] = ""
    attributes = Attributes.of(table)
    ids = np.array([f"{number // 2}-{number % 2}" for number in range(n_items)])
    return Catalogue(attributes, ids, product.astype(str), attributes.labels(table), images)


def draw_shoe(shoe: dict[str, str], rng: np.random.Generator) -> bytes:
    _, shaft, upper = STYLES[shoe["SubCategory"]]
    lift, heel_colour = HEELS[shoe["HeelHeight"]]
    point, toe_colour = TOES[shoe["ToeStyle"]]
    back, front, floor = rng.integers([12, 108, 92], [21, 117, 97]).tolist()
    top = floor - lift - shaft

    image = Image.new("RGB", (136, 102), GENDERS[shoe["Gender"]])
    pen = ImageDraw.Draw(image)
    sole = [(front - 16, floor), (70, floor), (back + 24, floor - lift), (back, floor - lift)]
    pen.polygon([(back, top), (back + 38, top), (64, floor - 28), (front - 16, floor - 20), *sole], upper)
    if shoe["Category"] == "Sandals":
        for x in (back + 12, back + 30, back + 60):
            pen.rectangle([x, top, x + 6, floor - lift - 5], GENDERS[shoe["Gender"]])
    pen.rectangle([back, floor - lift - 3, back + 20, floor], heel_colour)
    pen.line(sole, heel_colour, width=5)
    if point:
        pen.polygon([(front - 20, floor - 21), (front + point, floor), (front - 20, floor)], toe_colour)
    else:
        radius = 0 if shoe["ToeStyle"] == "Square Toe" else 10
        pen.rounded_rectangle((front - 22, floor - 21, front + 4, floor), radius, toe_colour)
    if colour := CLOSURES[shoe["Closure"]]:
        strokes = {"Lace up": 4, "Hook and Loop": 2}.get(shoe["Closure"], 1)
        slant = 22 if shoe["Closure"] == "Zipper" else -6
        for x in np.linspace(60, 84, strokes):
            pen.line([(x, floor - 27), (x + slant, floor - 11)], colour, width=12 // strokes + 1)

    tint = np.tile(rng.uniform(0.88, 1.0, 3), (image.width, 1))  # the colourway; a whole row is faster
    tinted = (np.asarray(image) * tint).astype(np.uint8)
    Image.fromarray(tinted).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def sketch(labels: str) -> bytes:
    """A stand-in for a photograph that is not at hand, from `Attributes.describe`. It is marked as such."""
    words = labels.split(", ")

    def first(choices: dict, default: str) -> str:
        return next((word for word in words if word in choices), default)

    usual = {"Boots": "Ankle", "Sandals": "Flat", "Slippers": "Slipper Flats"}.get(words[0], "Sneakers")
    heel = next((word[0] for word in words if word[1:3] == "in"), "0")
    shoe = {
        "Category": words[0],
        "SubCategory": first(STYLES, usual),
        "HeelHeight": list(HEELS)[min(int(heel), 3)],
        "Closure": first(CLOSURES, "Slip-On"),
        "Gender": first(GENDERS, "Men"),
        "ToeStyle": first(TOES, "Round Toe"),
    }
    drawn = Image.open(io.BytesIO(draw_shoe(shoe, np.random.default_rng(0))))
    image = Image.new("RGB", (136, 150), "white")
    image.paste(drawn)
    ImageDraw.Draw(image).text(
        (1, 102), textwrap.fill(f"drawn: {labels}", 29), "black", spacing=1, font_size=9
    )
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
