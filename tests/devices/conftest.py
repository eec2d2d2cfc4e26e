import pytest

pytest.importorskip("torch", reason="needs the train extra")
