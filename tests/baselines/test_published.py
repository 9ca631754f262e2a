"""The published QVIRL's closed forms, against sampling."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy.spatial.distance import cdist

import qvirl
from baselines.contract import Task
from baselines.published.encoder import Encoder, Steps, joint_covariance
from baselines.published.heads import QuadraticHead
from baselines.published.method import PublishedQVIRL, one_step_changes
from baselines.published.objective import gaussian_kl
from qvirl.data.forms import Form
from qvirl.q.quadratic import FullQ
from qvirl.storage import load_model, save_model


def draw_latents(sds, embeddings, count=400_000):
    sds, embeddings = np.ravel(sds), np.reshape(embeddings, (np.size(sds), -1))
    covariance = np.outer(sds, sds) * np.exp(-cdist(embeddings, embeddings, "sqeuclidean") / 2)
    return np.random.default_rng(0).multivariate_normal(0 * sds, covariance, count, tol=1e-5)


def test_the_kl_is_numpyros():
    first, second = (root @ root.T for root in np.random.default_rng(0).normal(size=(2, 3, 5)))
    offset = np.array([1.0, -2.0, 0.5])
    normals = dist.MultivariateNormal(offset, first), dist.MultivariateNormal(0 * offset, second)
    assert gaussian_kl(offset, first, second) == pytest.approx(
        float(dist.kl_divergence(*normals)), 1e-4
    )


@pytest.mark.slow
def test_discrete_rewards_have_the_moments_of_sampled_ones():
    encoder = Encoder.init(jax.random.key(0), (1, 8), Form.DISCRETE, 2, 3, "clark", 1.0)
    states = jnp.array([[0.0], [3.0], [-4.0]])
    # The second step starts where the first ends, and terminates.
    steps = Steps(states[:2], jnp.eye(2), states[1:], jnp.array([0.9, 0.0]))
    heads = encoder(states)
    q = np.asarray(heads.means) + draw_latents(heads.sds, heads.embeddings).reshape(-1, 3, 2)
    rewards = np.stack([q[:, 0, 0] - 0.9 * q[:, 1].max(1), q[:, 1, 1]])
    terms = encoder.reward_terms(steps)
    np.testing.assert_allclose(terms.mean, rewards.mean(1), atol=0.01)
    np.testing.assert_allclose(joint_covariance(terms), np.cov(rewards), rtol=0.01, atol=0.01)


def test_the_quadratic_head_has_the_moments_of_sampled_q_functions():
    q = FullQ.from_outputs(
        jnp.float32(1), jnp.array([0.2, -0.3]), jnp.log(jnp.array([2.0, 3])), jnp.ones(1)
    )
    head = QuadraticHead(jnp.array([0.5, 0.3, 0.4]), jnp.array([[0.0], [1.0], [1.6]]), q)
    latents = np.pad(draw_latents(head.sds, head.embeddings), [(0, 0), (0, 2)])
    action, drawn = jnp.array([0.5, 0.1]), jax.vmap(q.perturb)(jnp.float32(latents))
    for term, draws in [
        (head.value_of(action), jax.vmap(lambda q: q(action))(drawn)),
        (head.best_value("clark"), drawn.value),
        (head.best_value("max_mean"), jax.vmap(lambda each: each(q.peak))(drawn)),
    ]:
        variance = joint_covariance(jax.tree.map(lambda x: x[None], term))[0, 0]
        assert (term.mean, variance) == pytest.approx(
            (float(draws.mean()), float(draws.var())), rel=0.02, abs=0.01
        )
    sampled = jax.vmap(lambda q: q.log_likelihood(action, 2.0, jnp.zeros(2)))(drawn).mean()
    assert head.log_likelihood(action, 2.0) == pytest.approx(float(sampled), abs=0.02)


def test_first_lengths_never_span_two_episodes():
    steps = qvirl.Transitions([[0], [2], [50]], [[0.0], [0.5], [9]], [[2], [4], [52]])
    assert one_step_changes(steps).tolist() == [2, 0.5]


@pytest.mark.slow
@pytest.mark.parametrize("discrete", [False, True])
def test_it_learns_the_policy_and_is_saved(discrete, steering, tmp_path):
    demos, aux, test = steering(200, 0.2), steering(200, 1.0, seed=1), steering(300, 0.0, seed=2)
    if discrete:
        demos, aux, test = (t.replace(actions=t.actions[:, 0] > 0) for t in (demos, aux, test))
    method = PublishedQVIRL(
        hidden=(16,), steps=1000, batch_size=16, learning_rate=0.01, kl_weight=3
    )
    bounds, count = (None, 2) if discrete else ((-1, 1), None)
    fitted = method.fit(Task(demos, bounds, None, lambda: aux, 0, action_count=count))
    save_model(fitted, tmp_path)
    opened = load_model(tmp_path)
    assert np.abs(opened.act(test.observations).reshape(300, -1) - test.actions).mean() < 0.1
    reward = opened.implied_reward(test[:5])
    np.testing.assert_array_equal(reward.mean, fitted.implied_reward(test[:5]).mean)
    np.testing.assert_allclose(
        reward.sample(jax.random.key(0), 20_000).std(0), reward.sd, rtol=0.03
    )
