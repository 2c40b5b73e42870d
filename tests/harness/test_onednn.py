import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("bias", [True, False])
def test_onednns_linear_layer_has_torchs_outputs_and_gradients(bias):
    from icml26 import onednn

    if not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        pytest.skip("this build of torch has no oneDNN")
    torch.manual_seed(0)
    layer, x = onednn.Linear(7, 5, bias), torch.randn(7, 3, 50).permute(1, 2, 0)
    inputs = x.requires_grad_(), *layer.parameters()
    ours, theirs = layer(x), torch.nn.functional.linear(*inputs)
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(each.sin().sum(), inputs) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
