"""How figures look. A method has the same colour and marker in all of them."""

import hashlib
from typing import Any

from tueplots import axes, fontsizes

TEXT_WIDTH = 5.8
NOTE_POINTS, LABEL_POINTS = 6.5, 8
STYLE: Any = {
    **axes.lines(),
    **axes.spines(right=False, top=False),
    **fontsizes.jmlr2001(),
    "pdf.fonttype": 42,  # Thesis offices refuse Type 3 fonts.
    "text.parse_math": False,  # A dollar in a label is a dollar.
    "text.usetex": False,
    "savefig.bbox": "standard",  # The page is then exactly as wide as the text.
}

# Okabe and Ito's colours, then Tol's. Where two are alike to some eyes, their markers differ.
BLUE, ORANGE = "#0072B2", "#D55E00"
LOOKS = {
    "qvirl": (BLUE, "o"),
    "valuewalk": (ORANGE, "s"),
    "bc": ("#000000", "^"),
    "avril": ("#009E73", "D"),
    "avril_ddpg": ("#E69F00", "v"),
    "sqil_ddpg": ("#CC79A7", "P"),
    "airl_ddpg": ("#56B4E9", "X"),
    "qvirl_published": ("#332288", "p"),
    "qvirl_no_prior": ("#44AA99", "<"),
    "bc_ensemble": ("#999933", ">"),
    "max_mean": (BLUE, "o"),
    "laplace": ("#56B4E9", "<"),
    "moments": ("#009E73", ">"),
    "kernel": ("#332288", "p"),
    "random": ("#888888", "s"),
    "information": (BLUE, "D"),
    "regret": (ORANGE, "v"),
    "qvirl_mixture": ("#332288", "h"),
    "valuewalk_mixture": ("#882255", "d"),
    "avril_mixture": ("#117733", "*"),
    "prior": ("#888888", "h"),
    "clone (control)": ("#888888", "^"),
    "constant (control)": ("#888888", "s"),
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


def look(method: str, variant: int = 0) -> dict[str, Any]:
    """A method's variants differ in their markers' fill and their lines' dashes."""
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
