"""However a program has set torch's precision, our networks keep theirs, and leave it as it was."""

import pytest

pytest.importorskip("torch", minversion="2.9", reason="needs the train extra")
pytest.importorskip("safetensors", reason="needs the train extra")

import torch

from pz_gridworlds import evaluate
from pz_gridworlds.policies.networks.building import usual_settings

backends = torch.backends
PRODUCTS = backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.conv
ALL = backends, backends.cudnn, *PRODUCTS


def precisions():
    return [each.fp32_precision for each in ALL]


@pytest.fixture(autouse=True)
def as_torch_starts():
    yield
    torch.set_float32_matmul_precision("highest")
    for each in ALL:
        each.fp32_precision = "none"


@pytest.mark.parametrize(
    "setting",
    [
        lambda: setattr(backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(backends.mkldnn.matmul, "fp32_precision", "bf16"),
        lambda: setattr(backends.cudnn, "fp32_precision", "tf32"),
        lambda: setattr(backends, "fp32_precision", "tf32"),
        lambda: setattr(backends.cuda.matmul, "allow_tf32", True),
        lambda: torch.set_float32_matmul_precision("medium"),
    ],
)
def test_each_way_to_set_it(setting):
    def report():
        return evaluate("foraging", "trained", episodes=2)

    usual = report()
    setting()
    before = precisions()
    with usual_settings():
        assert set(precisions()) <= {"none", "ieee"}
        assert torch.get_float32_matmul_precision() == "highest"
    assert (report(), precisions()) == (usual, before)


def test_what_was_inherited_still_is():
    backends.fp32_precision = "tf32"
    with usual_settings():
        pass
    backends.fp32_precision = "none"
    assert set(precisions()) == {"none"}
