import re
from pathlib import Path

import jax
import numpy as np
import pytest

import qvirl
from qvirl.support import compilation
from qvirl.support.arrays import map_blocks, padded_to_device
from qvirl.support.compilation import compiled
from qvirl.support.networks import elu
from qvirl.support.optimise import minimise


def test_products_and_their_gradients_ask_for_full_precision():
    program = compiled(jax.grad(lambda x: (x @ x @ x).sum())).lower(np.eye(3, dtype=np.float32))
    products = [line for line in program.as_text().splitlines() if "dot_general" in line]
    assert len(products) > 2
    assert all("HIGHEST" in line for line in products)


def test_the_model_is_always_compiled_with_full_precision():
    sources = Path(qvirl.__file__).parent.rglob("*.py")
    texts = {path: path.read_text("utf-8") for path in sources}
    # Agents whiten nothing, so they may take a GPU's quicker products.
    direct = [
        text
        for path, text in texts.items()
        if path.parent.name != "practice" and re.search(r"[._]jit\b", text)
    ]
    assert direct
    assert all('jax.default_matmul_precision("highest")' in text for text in direct)


@pytest.mark.skipif(not compilation.MAPPINGS.exists(), reason="only Linux limits mappings")
def test_fits_of_ever_new_sizes_do_not_use_up_the_memory_mappings(monkeypatch):
    def loss(weights, data, batch):
        return ((data[batch] @ weights - 1) ** 2).mean()

    def mappings_after(sizes):
        for size in sizes:
            weights, data = np.zeros(size, np.float32), np.ones((4, size), np.float32)
            minimise(loss, weights, data, np.zeros((2, 2), int), 0.01, "test")
        return len(compilation.MAPPINGS.read_text().splitlines())

    jax.clear_caches()
    monkeypatch.setattr(compilation, "MOST_MAPPINGS", np.inf)
    few, many = mappings_after([1, 2]), mappings_after(range(3, 15))
    assert many > few + 50
    monkeypatch.setattr(compilation, "MOST_MAPPINGS", few)
    assert mappings_after(range(15, 18)) < (few + many) / 2


def test_similar_sizes_share_a_shape():
    shapes = {padded_to_device(np.ones((count, 2))).shape for count in range(8200, 10_241, 120)}
    assert shapes == {(10_240, 2)}


def test_blocks_lose_and_add_no_row():
    for count in 0, 1, 500, 1234:
        rows = np.arange(2.0 * count).reshape(count, 2)
        np.testing.assert_array_equal(map_blocks(lambda block: block.sum(1), rows), rows.sum(1))


def test_elu_and_its_slope_are_jaxs():
    x = np.float32([-200, -3, -1e-3, 0, 1e-3, 3, 200])
    for ours, theirs in (elu, jax.nn.elu), (jax.grad(elu), jax.grad(jax.nn.elu)):
        np.testing.assert_allclose(jax.vmap(ours)(x), jax.vmap(theirs)(x), atol=2e-7)
