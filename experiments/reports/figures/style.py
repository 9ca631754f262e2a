"""How figures look. A method has the same colour and marker in all of them."""

import hashlib
from typing import Any

from tueplots import axes, fontsizes

Look = dict[str, Any]
Looks = dict[str, Look]

# In inches. The tallest page leaves room for a caption.
TEXT_WIDTH, TALLEST_PAGE, LINE_HEIGHT = 5.8, 7.4, 0.16
LABEL_POINTS = 8
# A generous average, in ems.
CHARACTER_WIDTH = 0.58
STYLE: Any = {
    **axes.lines(),
    **axes.spines(right=False, top=False),
    **fontsizes.jmlr2001(),
    "pdf.fonttype": 42,  # Thesis offices refuse Type 3 fonts.
    "text.parse_math": False,  # A dollar in a label is a dollar.
    "text.usetex": False,
    "savefig.bbox": "standard",  # The page is then exactly as wide as the text.
}
CHART_STYLE: Any = STYLE | {
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], LABEL_POINTS),
    **dict.fromkeys(["figure.labelsize", "legend.fontsize"], LABEL_POINTS),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], LABEL_POINTS - 0.5),
    **{"legend.frameon": False, "legend.borderaxespad": 0, "legend.labelspacing": 0.35},
    **{"legend.handlelength": 1.6, "legend.handletextpad": 0.4, "legend.columnspacing": 1.2},
    **{"figure.constrained_layout.hspace": 0, "figure.constrained_layout.wspace": 0},
    "svg.hashsalt": "qvirl",
}
GUIDE: Any = {"color": "#999999", "linewidth": 0.6, "linestyle": "--", "zorder": 0}
MARKS: Any = {"markersize": 4, "markeredgewidth": 0.7, "linewidth": 0.9}

# Okabe and Ito's colours, then Tol's. Where two are alike to some eyes, their markers differ.
BLUE, ORANGE = "#0072B2", "#D55E00"
LOOKS = {
    "qvirl": (BLUE, "o"),
    "valuewalk": (ORANGE, "s"),
    "bc": ("#000000", "^"),
    "avril": ("#009E73", "D"),
    "avril_ddpg": ("#E69F00", "v"),
    "sqil": ("#CC79A7", "X"),
    "airl": ("#56B4E9", "P"),
    "sqil_ddpg": ("#CC79A7", "P"),
    "airl_ddpg": ("#56B4E9", "X"),
    "qvirl_published": ("#332288", "p"),
    "qvirl_no_prior": ("#44AA99", "<"),
    "bc_ensemble": ("#999933", ">"),
    "max_mean": (BLUE, "o"),
    "laplace": ("#56B4E9", "<"),
    "moments": ("#009E73", ">"),
    "random": ("#888888", "s"),
    "information": (BLUE, "D"),
    "regret": (ORANGE, "v"),
    "qvirl_mixture": ("#332288", "h"),
    "valuewalk_mixture": ("#882255", "d"),
    "avril_mixture": ("#117733", "*"),
    "prior": ("#888888", "h"),
    "clone_control": ("#888888", "^"),
    "elapsed_control": ("#888888", "o"),
    "constant_control": ("#888888", "s"),
    "sac": ("#332288", "o"),
    "td3": ("#117733", "s"),
    "ddpg": ("#882255", "^"),
    "naf": ("#44AA99", "D"),
    "a3c": ("#AA4499", "v"),
    "dqn": ("#999933", "P"),
}
OTHER_COLOURS = "#882255", "#44AA99", "#999933", "#AA4499", "#117733", "#CC6677", "#661100"
OTHER_MARKERS = "<", ">", "d", "h", "*", "H", "8"
FILLS = "full", "none", "left", "top", "right", "bottom"
DASHES = "-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))


def look(method: str, variant: int = 0) -> Look:
    """Return the line properties of `method`. Each `variant` has its own fill and dashes."""
    digest = hashlib.sha256(method.encode()).digest()
    other = OTHER_COLOURS[digest[0] % 7], OTHER_MARKERS[digest[1] % 7]
    colour, marker = LOOKS.get(method, other)
    fill = FILLS[variant] if variant < len(FILLS) else FILLS[2 + variant % 4]
    return {
        "color": colour,
        "marker": marker,
        "fillstyle": fill,
        "markerfacecoloralt": "none" if variant < len(FILLS) else "black",
        "linestyle": DASHES[variant % len(DASHES)],
    }


def characters(inches: float) -> int:
    """Return how many characters of a label fit in so many `inches`."""
    return max(int(72 * inches / (CHARACTER_WIDTH * LABEL_POINTS)), 1)


def heading(text: str) -> str:
    """Start `text` with a capital, and leave its other letters as they are."""
    return text[:1].upper() + text[1:]
