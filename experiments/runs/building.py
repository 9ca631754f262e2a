"""From settings to the objects that they describe."""

from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from qvirl import InputError


def build(node: Any) -> Any:
    """Instantiate a config, turning Hydra's wrapped errors back into ones that name the setting."""
    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        key = str(error).partition("full_key: ")[2] or "the settings"
        raise InputError(f"in {key}: {error.__cause__ or error}") from error
