"""What is made to be sent to others says nothing of anyone's home folder."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

# Where Linux, macOS and Windows usually keep them, since a run may be someone else's.
USUAL_HOMES = (
    r"(?:/[\w.-]+)*?/home/[\w.@-]+",
    r"/Users/[\w.@-]+",
    r"[A-Za-z]:[\\/]+Users[\\/]+(?:[\w .@-]+(?=[\\/])|[\w.@-]+)",
)


def without_home(value: Any) -> Any:
    """Text, or a tree of dicts and lists, with `~` in place of each home folder."""
    homes = list(USUAL_HOMES)
    with suppress(RuntimeError):  # A container's user may have no home folder.
        own = Path.home(), Path.home().resolve()
        homes[:0] = [re.escape(str(home)) for home in own if home.name]
    pattern = re.compile(rf"(?<![\w.~/+-])(?:{'|'.join(homes)})(?![\w@-])")

    def clean(node: Any) -> Any:
        match node:
            case str():
                return pattern.sub("~", node)
            case dict():
                return {key: clean(item) for key, item in node.items()}
            case list():
                return [clean(item) for item in node]
        return node

    return clean(value)
