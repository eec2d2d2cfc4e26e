"""`help`, editors and type checkers know each game's options."""

import inspect
import pickle
import pydoc
import re
import subprocess
import sys
from importlib import import_module

import pytest

import pz_gridworlds

from .. import pinning
from ..helpers import EXHAUSTIVE, GAMES, ROOT, module


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", ["parallel_env", "env", "batch_env"])
def test_help_shows_each_option_with_its_default(game, name):
    factory, options = getattr(module(game), name), module(game).GAME.options
    parameters = inspect.signature(factory).parameters
    assert all(parameters[each].default == getattr(options, each) for each in options.names())
    assert "preset=None" in pydoc.render_doc(factory)
    assert pickle.loads(pickle.dumps(factory)) is factory


@EXHAUSTIVE
def test_mypy_flags_a_misspelt_option_and_a_wrong_type(tmp_path):
    pytest.importorskip("mypy", reason="needs the lint extra")
    code = """from pz_gridworlds import harvest_v0
harvest_v0.batch_env(8, num_threads=2, hit_fine=3, preset=None).sample_actions()
harvest_v0.parallel_env(hit_fines=3)
harvest_v0.env(max_cycles="many")
"""
    (tmp_path / "use.py").write_text(code)
    line = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    printed = subprocess.run(line, capture_output=True, text=True, cwd=ROOT).stdout
    errors = [line for line in printed.splitlines() if ": error" in line]
    assert [error.split(": error")[0][-1] for error in errors] == ["3", "4"]
    assert 'did you mean "hit_fine"' in errors[0]


def module_and_names(name):
    try:
        return import_module(f"pz_gridworlds{name}"), pinning.public_names(name)
    except ModuleNotFoundError:
        pytest.skip("needs an extra")


@pytest.mark.parametrize("name", [*pinning.MODULES, *pinning.FURTHER])
def test_every_public_name_has_a_docstring(name):
    loaded, names = module_and_names(name)
    lacking = []
    for path in names:
        value = pydoc.locate(f"{loaded.__name__}.{path}")
        text = inspect.getdoc(value) if "." in path else value.__doc__
        is_defined = (
            inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, property)
        )
        lacking += [path] * (is_defined and (not text or text.startswith(f"{path}(")))
    assert lacking == []


@pytest.mark.parametrize("name", [*pinning.MODULES, *pinning.FURTHER])
def test_a_docstring_names_the_arguments_and_the_result(name):
    loaded, names = module_and_names(name)
    lacking = []
    for path, parameters in names.items():
        value = inspect.unwrap(pydoc.locate(f"{loaded.__name__}.{path}"))
        if not parameters or inspect.isabstract(value) or getattr(value, "_is_protocol", False):
            continue
        text = " ".join(inspect.getdoc(each) or "" for each in getattr(value, "__mro__", [value]))
        if hasattr(value, "descriptions"):  # a recipe's settings carry their own
            text += " ".join(f"{k} {said}" for k, (_, said) in value.descriptions().items() if said)
        if hasattr(value, "_meanings"):  # and so do options
            text += " ".join(name for name, said in value._meanings().items() if said)
        text += (inspect.isclass(value) and value.__init__.__doc__) or ""
        signature = inspect.signature(value)
        words = [*signature.parameters.keys() - {"self", "w", "_"}]
        words += ["Returns"] * (inspect.isroutine(value) and signature.return_annotation != "None")
        lacking += [(path, word) for word in words if not re.search(rf"\b{word}\b", text)]
    assert lacking == []


def test_the_command_tells_its_version(cli):
    assert cli("--version") == f"pz-gridworlds {pz_gridworlds.__version__}\n"
