"""The distribution from which the MuJoCo worlds' rewards are drawn. See docs/evaluation.md."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from experiments.tasks.rewards.terms import ACTIONS, ALIVE, Term
from qvirl.data.coordinate_names import names_of


class Body(NamedTuple):
    """The scales are what a trained policy can reach, so that each term earns about its weight."""

    id: str
    speed_scale: float
    usual_height: float
    height_scale: float
    terminates: bool
    turning_scale: float | None = None


BODIES = (
    Body("HalfCheetah-v5", 3.0, 0.0, 0.2, terminates=False),
    Body("Hopper-v5", 1.5, 1.25, 0.2, terminates=True),
    Body("Walker2d-v5", 1.5, 1.25, 0.2, terminates=True),
    Body("Ant-v5", 1.0, 0.55, 0.2, terminates=True, turning_scale=2.0),
)
SPEEDS = "forwards", "backwards", "held speed"
MOST_TERMS = 3
LATER_WEIGHTS = 0.25, 0.75
HELD_SHARES = 0.5, 1.0


def body_of(world: int) -> Body:
    return BODIES[world % len(BODIES)]


def draw_reward(world: int, redraws: int = 0) -> tuple[Term, ...]:
    """One to three terms of different kinds, and the bonus for staying alive if the body can fall.

    Args:
        world: The world's number, which picks the body and seeds the draw.
        redraws: How many earlier draws were passed over, because their experts failed.
    """
    body, rng = body_of(world), np.random.default_rng([world, redraws])
    kinds = [*SPEEDS, "height", "posture", *["turning"] * (body.turning_scale is not None)]
    terms, at_rest = [], 0.0
    with gym.make(body.id) as env:
        for position in range(rng.integers(MOST_TERMS) + 1):
            kind = kinds[rng.integers(len(kinds))]
            weight = rng.uniform(*LATER_WEIGHTS) if position else 1.0
            term, resting = _draw_term(kind, weight, body, env, rng)
            terms.append(Term(term.of, round(term.weight, 3), round(term.centre, 3), term.power))
            at_rest += term.weight * (resting - term.centre) ** term.power
            # An action cost is never the first term, since alone it asks for standing still.
            kinds += ["action cost"] * (position == 0)
            kinds = [
                other for other in kinds if other not in (SPEEDS if kind in SPEEDS else [kind])
            ]
    # A body at rest then earns 1 a step, so that it never pays to fall at once.
    return (*terms, Term(ALIVE, round(1 - at_rest, 3))) if body.terminates else tuple(terms)


def _draw_term(
    kind: str, weight: float, body: Body, env: Any, rng: np.random.Generator
) -> tuple[Term, float]:
    """The term, and its coordinate's value in the body's starting pose."""
    sign = float(rng.choice([-1, 1]))
    match kind:
        case "forwards" | "backwards":
            sign = 1 if kind == "forwards" else -1
            return Term("forward velocity", sign * weight / body.speed_scale), 0.0
        case "held speed":
            speed = sign * body.speed_scale * rng.uniform(*HELD_SHARES)
            return Term("forward velocity", -weight / body.speed_scale**2, speed, 2), 0.0
        case "height":
            height = Term("torso height", sign * weight / body.height_scale, body.usual_height)
            return height, body.usual_height
        case "turning":
            assert body.turning_scale is not None
            return Term("yaw velocity", sign * weight / body.turning_scale), 0.0
        case "posture":
            model, actions = env.unwrapped.model, names_of(env)[1] or ()
            driven = rng.integers(model.nu)
            low, high = model.jnt_range[model.actuator_trnid[driven, 0]].tolist()
            reach = (high - low) / 2
            angle = rng.uniform(low + reach / 2, high - reach / 2)
            joint = actions[driven].replace("torque", "angle")
            return Term(joint, -weight / reach**2, angle, 2), min(max(low, 0.0), high)
    return Term(ACTIONS, -weight / env.action_space.shape[0], power=2), 0.0
