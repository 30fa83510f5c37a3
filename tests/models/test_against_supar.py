import pytest
import torch

from srlfast.kernels import reference


@pytest.mark.parametrize("n", [3, 7])
def test_full_triaffine_mfvi_matches_supar(n):
    structs = pytest.importorskip("supar.structs")
    torch.manual_seed(n)
    scores, vectors, weights = (
        torch.randn(2, n, n),
        torch.randn(2, n, 3, 4),
        torch.randn(3, 4, 5, 5) / 8,
    )
    ours = reference.triaffine_mfvi(scores, vectors, weights, torch.tensor([n, n]), 3)
    # SuPar's axes are dependent -> head, and its own mask would drop Root as a co-parent.
    mask = reference.edge_mask(torch.tensor([n, n]), n)
    edges = scores.masked_fill(~mask, -torch.inf)
    parts = (
        part.transpose(1, 2) for part in (edges, *reference.second_order_scores(vectors, weights))
    )
    theirs = structs.SemanticDependencyMFVI(3)(list(parts), torch.ones_like(mask)).transpose(1, 2)
    assert (ours - scores).abs().max() > 0.1
    torch.testing.assert_close(ours.sigmoid()[mask], theirs[mask])
