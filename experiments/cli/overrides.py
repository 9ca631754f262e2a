"""The settings on a command line: spelling them as Hydra needs, and explaining a mistyped one."""

import os
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import Path

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf

from experiments.runs.migrations import flatten
from qvirl.data.readers.files import matches_of

# Those of Hydra's own options that could be taken for a setting.
HYDRA_OPTIONS = "cfg", "package", "info"
# Earlier names that the released manual, or a shipped expert's card, gives in a command.
RENAMED = {
    "agent.lookahead": "agent.n_step",
    "apprentice.agent.steps": "auxiliary.transitions",
}


def for_hydra(arguments: list[str]) -> list[str]:
    """The arguments as Hydra's grammar wants them, whether a person or `wandb agent` gave them."""
    spelled = [_with_path_quoted(_renamed(_without_hyphens(argument))) for argument in arguments]
    # An agent learns a run's result only from wandb's server.
    if "WANDB_SWEEP_ID" in os.environ and not any("wandb.mode=" in each for each in spelled):
        first = next((i for i, each in enumerate(spelled) if re.match(r"[+~]*\w[^=]*=", each)), 0)
        spelled.insert(first, "wandb.mode=online")
    return spelled


def _without_hyphens(argument: str) -> str:
    """`wandb agent` writes `--seed=1`, and `None` for null."""
    match = re.fullmatch(r"--(\+*[\w.@/]+)=(.*)", argument)
    if match is None or match[1] in HYDRA_OPTIONS:
        return argument
    return f"{match[1]}={'null' if match[2] == 'None' else match[2]}"


def _renamed(argument: str) -> str:
    key, equals, value = argument.partition("=")
    old = next((name for name in RENAMED if key.endswith(name)), None)
    return argument if old is None else f"{key.removesuffix(old)}{RENAMED[old]}{equals}{value}"


def _with_path_quoted(argument: str) -> str:
    """Hydra's grammar would stumble over a name such as `demos (1).csv`."""
    key, _, value = argument.partition("=")
    if re.fullmatch(r"[+\w.]+\.path", key) and (os.path.exists(value) or matches_of(Path(value))):  # noqa: PTH110
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return argument


def explain(error: Exception, command: str, arguments: list[str]) -> str:
    """Hydra's complaint, with the nearest real setting or choice if one was mistyped."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        return (
            f"{group} has no choice {choice}.{_suggestion(choice, error.options)} "
            f"The choices are {', '.join(error.options)}."
        )
    if match := re.match(r"Could not override '(.+?)'", str(error)):
        name, known = match[1], set(_settings(command, arguments))
        if name not in known and (suggestion := _suggestion(name, known)):
            return f"there is no setting {name}.{suggestion} To add a new one, write +{name}=VALUE."
    return str(error)


def _suggestion(typed: str, known: Collection[str]) -> str:
    """A name may be misspelt, or else spelt well and put at the wrong depth."""

    def likeness(name: str) -> float:
        last_parts = typed.rpartition(".")[2], name.rpartition(".")[2]
        last, whole = SequenceMatcher(None, *last_parts), SequenceMatcher(None, typed, name)
        # The quick ratio ignores the letters' order, and so forgives a swap.
        return last.ratio() + last.quick_ratio() + whole.ratio() if last.ratio() >= 0.6 else 0

    nearest = max(sorted(known), key=likeness, default="")
    return f" Did you mean {nearest}?" if likeness(nearest) else ""


def _settings(command: str, arguments: list[str]) -> Iterator[str]:
    """The dotted names that the command has, under each choice that its arguments make."""
    folder = re.search(r"\0(?:--config-dir|-cd)[\0=]([^\0]+)", "\0".join(["", *arguments]))
    own = [f"hydra.searchpath=['file://{os.path.abspath(folder[1])}']"] if folder else []  # noqa: PTH100
    with hydra.initialize_config_module("conf", version_base="1.3"):
        chosen, alternatives = own, []
        for argument in arguments:
            if match := re.fullmatch(r"(\+?\w+)=([a-zA-Z][\w,]*)", argument):
                first, *others = (f"{match[1]}={value}" for value in match[2].split(","))
                if _names(command, [*chosen, first]):
                    chosen.append(first)
                    alternatives += others
        for more in [[], *([each] for each in alternatives)]:
            yield from _names(command, chosen + more)


def _names(command: str, overrides: list[str]) -> set[str]:
    try:
        config = hydra.compose(command, overrides, return_hydra_config=True)
    except HydraException:
        return set()
    names = flatten(OmegaConf.to_container(config))  # type: ignore[arg-type]
    groups = {name.partition(".")[0] for name in names} | {"job", "launcher"}
    return {name for name in names if not name.endswith("_target_")} | groups
