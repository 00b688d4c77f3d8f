"""Boxes and arrows. A notebook says where each goes, in inches."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.path import Path
from PIL.Image import Image

from lib.report.plots import BLUE, GREY, ORANGE

INK = "#333333"
LOOP = np.array([(-0.12, 0), (-0.45, 0.56), (0.45, 0.56), (0.12, 0)])  # a Bézier curve's points
COMPASS = {"N": (0, -1), "S": (0, 1), "W": (-1, 0), "E": (1, 0)}  # rows count downwards


class Diagram:
    """It is drawn on white, which keeps it legible on a dark page."""

    def __init__(self, width: float, height: float) -> None:
        self.ax = plt.figure(figsize=(width, height), layout="none").add_axes((0, 0, 1, 1))
        self.ax.set(xlim=(0, width), ylim=(0, height))
        self.ax.set_axis_off()
        self.boxes: dict[str, tuple[np.ndarray, FancyBboxPatch]] = {}

    def box(
        self,
        name: str,
        x: float,
        y: float,
        text: str | None = None,
        colour: str = BLUE,
        size: tuple[float, float] = (1.0, 0.5),
    ) -> None:
        """Arrows refer to it by `name`, which is also its text unless that is given."""
        corner, tint = (x - size[0] / 2, y - size[1] / 2), 0.8 + 0.2 * np.array(to_rgba(colour))
        patch = FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=0.15", fc=tint, ec=colour, lw=1.5)
        self.ax.add_patch(patch)
        self.boxes[name] = np.array([x, y]), patch
        self.note(x, y, name if text is None else text, size=11)

    def picture(self, name: str, x: float, y: float, image: Image, width: float = 1.3) -> None:
        """A box that holds an image."""
        height = width * image.height / image.width
        self.box(name, x, y, "", GREY, (width + 0.12, height + 0.12))
        extent = x - width / 2, x + width / 2, y - height / 2, y + height / 2
        self.ax.imshow(image, extent=extent, zorder=2)

    def shade(self, x: float, y: float, width: float, height: float, text: str) -> None:
        """A region behind the boxes, from its lower left corner."""
        self.ax.add_patch(Rectangle((x, y), width, height, fc=GREY, alpha=0.15, lw=0, zorder=0))
        self.ax.text(x + 0.08, y + height - 0.08, text, va="top", style="italic", color=INK, size=10)

    def note(self, x: float, y: float, text: str, size: float = 10) -> None:
        self.ax.text(x, y, text, ha="center", va="center", size=size, color="black")

    def arrow(self, start: str, end: str, label: str = "", bend: float = 0) -> None:
        """With a positive `bend` it bows to its own right. The label sits on its middle."""
        (a, first), (b, last) = self.boxes[start], self.boxes[end]
        shape = f"arc3,rad={bend}"
        self._draw(FancyArrowPatch(tuple(a), tuple(b), connectionstyle=shape, patchA=first, patchB=last))
        self._label((a + b) / 2 + bend / 2 * np.array([b[1] - a[1], a[0] - b[0]]), label)

    def loop(self, name: str, label: str) -> None:
        """From a box to itself, above it."""
        centre, patch = self.boxes[name]
        top = centre + np.array([0, patch.get_height() / 2])
        self._draw(FancyArrowPatch(path=Path(top + LOOP, [Path.MOVETO, *[Path.CURVE4] * 3])))
        self._label(top + np.array([0, 0.58]), label)

    def _draw(self, arrow: FancyArrowPatch) -> None:
        arrow.set(arrowstyle="-|>", mutation_scale=14, color=INK, linewidth=1.3)
        self.ax.add_patch(arrow)

    def _label(self, place: np.ndarray, text: str) -> None:
        backing = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.15"}
        self.ax.text(place[0], place[1], text, ha="center", va="center", size=10, color=INK, bbox=backing)


def maze(ax: Axes, rows: Sequence[str], chances: np.ndarray, moves: str) -> None:
    """`chances` is (open cells, moves). Each move is an arrow, the longer the likelier."""
    cells = [(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != "#"]
    ax.add_patch(Rectangle((-0.5, -0.5), len(rows[0]), len(rows), fc=INK))
    for (x, y), chance in zip(cells, chances, strict=True):
        is_goal = rows[y][x] == "G"
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=ORANGE if is_goal else "white", ec=GREY))
        if is_goal:
            ax.text(x, y, "goal", ha="center", va="center", size=9, color="black")
            continue
        for move, share in zip(moves, chance, strict=True):
            if share > 0.02:
                step = np.array(COMPASS[move]) * (0.15 + 0.3 * share)
                ax.arrow(
                    x,
                    y,
                    step[0],
                    step[1],
                    width=0.03,
                    head_width=0.15,
                    head_length=0.13,
                    color=BLUE,
                    length_includes_head=True,
                )
    ax.set(xlim=(-0.55, len(rows[0]) - 0.45), ylim=(len(rows) - 0.45, -0.55), aspect="equal")
    ax.set_axis_off()
