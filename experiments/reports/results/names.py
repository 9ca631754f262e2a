"""Display names for methods, settings and tasks."""

import re
from collections.abc import Iterable, Mapping, Sequence

from qvirl import InputError

# Tables and legends list methods in this order.
METHODS = {
    "qvirl": "QVIRL",
    "qvirl_mixture": "QVIRL mixture",
    "qvirl_no_prior": "QVIRL without a reward prior",
    "qvirl_published": "QVIRL as published",
    "valuewalk": "ValueWalk",
    "valuewalk_mixture": "ValueWalk mixture",
    "bc": "Cloning",
    "bc_ensemble": "Ensemble of clones",
    "avril": "AVRIL",
    "avril_mixture": "AVRIL mixture",
    "avril_ddpg": "AVRIL-DDPG",
    "sqil": "SQIL",
    "airl": "AIRL",
    "sqil_ddpg": "SQIL-DDPG",
    "airl_ddpg": "AIRL-DDPG",
    **{agent: agent.upper() for agent in ("sac", "td3", "ddpg", "naf", "a3c", "dqn")},
    "sac_lean": "Lean SAC",
    "information": "Most informative queries",
    "regret": "Highest-regret queries",
    "random": "Random queries",
    "exact": "Exact posterior",
    "best_elbo_gaussian": "Gaussian of best ELBO",
    "matched_gaussian": "Gaussian of exact moments",
    "prior": "Prior",
    "clone_control": "Log-density control",
    "elapsed_control": "Elapsed-time control",
    "constant_control": "Constant control",
}
OFFLINE = "auxiliary=offline"
SETTINGS = {
    OFFLINE: "",
    "apprentice.name=practice": "practice",
    "auxiliary.transitions=0": "no auxiliary data",
    "reward=None": "the true reward",
}


def split_label(label: str) -> list[str]:
    """Split a `label` such as "qvirl gamma=0.8" into its name and each `key=value`."""
    return re.split(r" (?=[\w.]+=)", label)


def display_names(labels: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Give each label of a series or a task a name of its own.

    Args:
        labels: Each is a method or an environment, followed by settings as `key=value`.
        chosen: The user's names for whole labels, or for their parts.

    Raises:
        InputError: If the user's names would merge two labels.
    """
    names = {label: _name(label, chosen) for label in labels}
    for name in set(names.values()):
        alike = [label for label in names if names[label] == name]
        if len(alike) > 1 and name in chosen.values():
            raise InputError(f"--name gives {alike[0]} and {alike[1]} the same name, {name}")
        if len(alike) > 1:
            names |= {label: label for label in alike}
    return names


def listed(words: Sequence[str]) -> str:
    """Join `words` as in "A, B and C"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Return `count` with its `noun`, which gets an s in the plural."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _name(label: str, chosen: Mapping[str, str]) -> str:
    if label in chosen:
        return chosen[label]
    first, *settings = split_label(label)
    # An environment loses its namespace and its version.
    usual = METHODS.get(first) or re.sub(r"^(?:.*[:/])?(.+)-v\d+$", r"\1", first)
    usual = re.sub(r"^world(\d+)$", r"World \1", usual)
    changes = [text for each in settings if (text := chosen.get(each, _setting(each)))]
    name = chosen.get(first, usual) + " (offline)" * (OFFLINE in set(settings) - set(chosen))
    return " with ".join(filter(None, [name, listed(changes)]))


def _setting(setting: str) -> str:
    key, _, value = setting.partition("=")
    words = key.removeprefix("env.").removesuffix(".name").split(".")[-2:]
    return SETTINGS.get(setting, f"{' '.join(words).replace('_', ' ')} {value}")
