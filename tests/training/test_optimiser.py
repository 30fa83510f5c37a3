"""Newton-Schulz orthogonalization and Muon, against the SVD and `torch.optim.Muon`."""

import pytest
import torch

from srlfast.training.optimiser import Muon, Optimiser, orthogonalize_matrices
from srlfast.training.recipe import OptimiserSettings


@pytest.mark.parametrize("seed", range(20))
def test_each_matrix_of_a_batch_matches_the_polynomial_of_its_singular_values(seed):
    torch.manual_seed(seed)
    count, row_count, column_count = torch.randint(1, 12, (3,)).tolist()
    scales = 10 ** torch.empty(count, 1, 1, dtype=torch.float64).uniform_(-4, 4)
    matrices = torch.randn(count, row_count, column_count, dtype=torch.float64) * scales
    original = matrices.clone()
    left, values, right = torch.linalg.svd(matrices, full_matrices=False)
    values = values / values.norm(dim=1, keepdim=True)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    expected = left * values[:, None] @ right
    torch.testing.assert_close(orthogonalize_matrices(matrices, torch.float64), expected)
    torch.testing.assert_close(orthogonalize_matrices(matrices[0], torch.float64), expected[0])
    assert torch.equal(matrices, original)


def test_a_zero_matrix_stays_zero():
    assert not orthogonalize_matrices(torch.zeros(3, 5), torch.float32).any()


@pytest.mark.parametrize("shape", [(8, 32), (32, 8)])
def test_muon_matches_torch(shape):
    torch.manual_seed(0)
    initial, options = torch.randn(shape), {"lr": 0.02, "weight_decay": 0.5}
    actual, expected = (torch.nn.Parameter(initial.clone()) for _ in range(2))
    optimiser = Muon([{"params": [actual], **options}], torch.bfloat16)
    reference = torch.optim.Muon([expected], adjust_lr_fn="match_rms_adamw", **options)
    for _ in range(4):
        actual.grad = expected.grad = torch.randn(shape)
        optimiser.step()
        reference.step()
    assert (actual - expected).norm() < 0.02 * (expected - initial).norm()
    torch.testing.assert_close(optimiser.state_dict()["state"], reference.state_dict()["state"])


@pytest.mark.parametrize("bf16", [True, False])
def test_muon_makes_an_orthogonal_update_in_the_chosen_precision(bf16):
    torch.manual_seed(0)
    layer = torch.nn.Linear(32, 8)
    module = torch.nn.ModuleDict(
        {"transformer": torch.nn.ModuleDict({"model": torch.nn.Sequential(layer)})}
    )
    torch.nn.init.zeros_(layer.weight).grad = torch.randn(8, 32) * torch.arange(1, 9)[:, None]
    Optimiser(module, OptimiserSettings(muon=True), bf16).step(stalled=False)
    values = torch.linalg.svdvals(layer.weight)
    assert values.max() / values.min() < 2
    steps = layer.weight / (1e-3 * 0.2 * 32**0.5)
    assert torch.allclose(steps, steps.bfloat16().float(), rtol=1e-5) == bf16
