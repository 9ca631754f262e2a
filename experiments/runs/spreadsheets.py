"""A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe."""

import re
from typing import Any

# Text that has the apostrophes already gets one more, so that `unescaped` can undo it exactly.
FORMULA = r"'*[=+\-@\t\r]"


def escaped(cell: Any) -> Any:
    """`cell` as it is written to a CSV file."""
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def unescaped(cell: Any) -> Any:
    """The cell that `escaped` was given."""
    return cell[1:] if isinstance(cell, str) and re.match(f"'{FORMULA}", cell) else cell
