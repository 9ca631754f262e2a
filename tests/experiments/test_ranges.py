"""The quick check of settings agrees with the classes' own."""

from pathlib import Path

import pytest
from omegaconf import OmegaConf

import conf
from experiments.cli.launch import compose_config
from experiments.cli.ranges import CHECKS, check_ranges
from experiments.runs.building import build
from experiments.runs.identity import settings_of
from qvirl import InputError

CHOICES = [
    (command, f"{group}={path.stem}")
    for command, group in [("fit", "method"), ("expert", "agent")]
    for path in sorted((Path(conf.__file__).parent / group).glob("*.yaml"))
    if path.stem != "off_policy"
]
# These are checked when the fit begins, or may be any number.
UNCHECKED_BY_CLASSES = "gamma", "beta", "form", "constant", "state_cost", "action_cost"


def nodes(node):
    if isinstance(node, dict) and "_target_" in node:
        yield node
        for value in node.values():
            yield from nodes(value)


def refuses(check, settings):
    try:
        check(settings)
    except InputError:
        return True
    return False


@pytest.fixture(scope="module")
def seen():
    return set()


@pytest.mark.parametrize(("command", "choice"), CHOICES)
def test_both_refuse_the_same_values(command, choice, seen):
    settings = settings_of(compose_config(command, [choice]))
    check_ranges(settings)
    for node in nodes(settings):
        for name, good in node.items():
            numeric = type(good) in (int, float)
            if (node["_target_"], name) in seen or not (numeric or name in CHECKS):
                continue
            seen.add((node["_target_"], name))
            for value in -1, 0, 1, 0.5, 20_001.5:
                node[name] = value
                quick = refuses(check_ranges, settings)
                if name not in UNCHECKED_BY_CLASSES and (quick or value == -1):
                    assert quick == refuses(build, node), (node["_target_"], name, value)
            node[name] = good


def test_a_users_own_settings_are_left_alone():
    config = compose_config("fit", ["+env.kwargs.width=-1", "method.prior.kernel._target_=mine.K"])
    config.method.prior.kernel.scale = -1
    check_ranges(OmegaConf.to_container(config, resolve=True))
    config.method.gamma = 1
    with pytest.raises(InputError, match=r"method\.gamma must be"):
        check_ranges(OmegaConf.to_container(config, resolve=True))
