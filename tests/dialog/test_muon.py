import pytest
import torch

from lib import stock
from lib.dialog.muon import GAIN, Muon, orthogonalised


@pytest.mark.parametrize("shape", [(8, 40), (40, 8), (1, 9)])
def test_a_matrix_keeps_its_singular_vectors_and_gets_singular_values_near_1(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.1, 3, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(core, core.diag().diag(), atol=1e-3)
    assert ((core.diag() > 0.5) & (core.diag() < 1.25)).all()


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_a_step_goes_downhill_by_the_step_size_whatever_the_gradients(scale):
    weights, unused = torch.zeros(4, requires_grad=True), torch.ones(2, requires_grad=True)
    weights.grad = scale * torch.tensor([1.0, -1, 1, 1])
    Muon([weights, unused], {"lr": 0.01}).step()
    assert weights.tolist() == pytest.approx([-0.01 * GAIN * sign for sign in (1, -1, 1, 1)])
    assert unused.tolist() == [1, 1]
    assert not stock.changes(), "or nothing would be cached after it"
