"""Calls without gradients see every write to a large table, yet seldom renew its f16 copy."""

import pytest
import torch
from helpers import DEVICES, HAS_GPU, error_of
from phasec._program import to_numpy
from phasec.torch import Module

# The table's size divides by 4, and by no larger power of two.
SOURCE = """
import nn
param table: f32[524289, 4] = uniform(-1, 1)
let net = Mlp([4, 16, 2], biased: true)
kernel f(row: i32) { return net(table[row]) }
"""
ROWS = [0, 5, 174784, 300000, 524288]
QUIET_BEFORE_TRIALS = 16


@pytest.fixture
def module():
    module = Module(SOURCE, device=DEVICES[1], seed=0).requires_grad_(False)
    module.net.layers[0].bias.fill_(0.5)
    return module


def call(module, rows=ROWS):
    """Checks the result, and gives the items of its retrial and of the next trial."""
    rows = torch.tensor(rows, dtype=torch.int32, device=module.table.device)
    actual, (first, last) = module(rows), module.net.layers
    hidden = (module.table[rows.long()] @ first.weights.T + first.bias).relu()
    for ours, expected in zip(actual.cpu(), (hidden @ last.weights.T + last.bias).cpu()):
        assert error_of(ours, expected) < 1e-2
    runner = module._entries["f", True].passes(rows.device, ())._launches.runner.native
    return [to_numpy(runner.read(f"@review.{run}"))[1] for run in ("retrial", "trial")]


def settle(module):
    runs = [call(module) for _ in range(QUIET_BEFORE_TRIALS + 2)]
    assert runs[-1] == [0, 5]


def test_a_write_that_leaves_no_trace_is_seen(module):
    settle(module)
    assert call(module, ROWS[:3]) == [0, 3]
    module.table.data[-1, -1] += 3
    assert call(module) == [5, 0]

    # While writes are recent, nothing is tried. Some of these call for another unit.
    first = module.net.layers[0]
    for change in (
        lambda: module.table.data[174784].neg_(),
        lambda: first.weights.data.neg_(),
        lambda: module.table.data.mul_(1e6),
        lambda: first.bias.data.mul_(1e9),
        lambda: module.table.data[7].fill_(torch.nan),
    ):
        change()
        assert call(module) == [5, 0]

    settle(module)
    first.bias.data.mul_(1e6)
    assert call(module) == [5, 0]


def test_copies_that_a_frozen_twin_made_are_not_taken(module):
    twin = Module(SOURCE, device=DEVICES[1], seed=1).requires_grad_(False)
    with twin.frozen():
        for each in twin, module, twin, twin, module:
            call(each)


@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
def test_a_graph_may_write_the_table_between_queued_calls(module):
    rows = torch.arange(524289, dtype=torch.int32, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        module.table.neg_()
    expected = []
    for _ in range(2):
        with module.frozen():
            expected.append(module(rows))
        graph.replay()
    assert not torch.equal(*expected)

    results = []
    for turn in range(6):
        results += [(turn % 2, module(rows)) for _ in range(QUIET_BEFORE_TRIALS + 3)]
        graph.replay()
    assert all(torch.equal(actual, expected[side]) for side, actual in results)
