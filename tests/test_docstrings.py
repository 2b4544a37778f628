"""Every public name has a whole numpydoc docstring, its example runs, and the reference shows it."""

import doctest
import inspect
import json
import pydoc
import re
import warnings
from functools import cache

import matplotlib.pyplot as plt
import pytest
from common import ROOT

import mam_longitudinal as ml
from mam_longitudinal import datasets, plots
from mam_longitudinal.core.docstrings import entries, sections
from mam_longitudinal.longitudinal.grid import make_grid, project, to_matrix
from mam_longitudinal.longitudinal.soft_impute import soft_impute
from mam_longitudinal.longitudinal.soft_svd import soft_svd
from mam_longitudinal.modal.half_quadratic import Blocks, half_quadratic
from mam_longitudinal.modal.risk import modal_risk
from mam_longitudinal.modal.stepwise import backward_stepwise
from mam_longitudinal.models.table import TableModel
from mam_longitudinal.models.trajectory import TrajectoryModel

CELLS = json.loads((ROOT / "nbs/guide/reference.ipynb").read_text(encoding="utf-8"))["cells"]
PAGE = {}  # the functions by which the reference builds its entries
exec("\n".join("".join(cell["source"]) for cell in CELLS if cell["source"][0].startswith("#| hide")), PAGE)

PUBLIC = {name: getattr(module, name) for module in (ml, plots, datasets) for name in module.__all__}
CLASSES = [TrajectoryModel, TableModel, *filter(inspect.isclass, PUBLIC.values())]
PUBLIC |= {f"{kind.__name__}.{name}": own for kind in CLASSES for name, own in PAGE["own_methods"](kind).items()}
PIECES = modal_risk, half_quadratic, Blocks, backward_stepwise, make_grid, to_matrix, project, soft_svd, soft_impute
PUBLIC |= {piece.__name__: piece for piece in PIECES}
every_name = pytest.mark.parametrize("name", PUBLIC)


@cache
def run_example(name):
    """The names that it leaves. An example may continue another."""
    text = sections(PUBLIC[name].__doc__)["Examples"]
    earlier = re.match(r"Continuing the example of `(\w+)`", text)
    example = doctest.DocTestParser().get_doctest(text, dict(run_example(earlier[1])) if earlier else {}, name, None, 0)
    with warnings.catch_warnings():
        result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example, clear_globs=False)
    plt.close("all")
    assert result.attempted and not result.failed
    return example.globs


@every_name
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAM_LONGITUDINAL_PROGRESS", "0")
    assert run_example(name)


@every_name
def test_its_arguments_and_result_are_described(name):
    thing = PUBLIC[name]
    if inspect.isclass(thing) and issubclass(thing, Warning):
        return
    signature, parts = inspect.signature(thing), sections(thing.__doc__)
    arguments = {key: own for key, own in signature.parameters.items() if key != "self"}
    listed = [key for keys in entries(parts.get("Parameters", "")) for key in keys.split(", ")]
    assert listed == list(arguments)
    assert not [key for key, own in arguments.items() if str(own.annotation) == "typing.Any" and str(own)[0] != "*"]
    assert inspect.isclass(thing) or signature.return_annotation is None or {"Returns", "Yields", "Raises"} & set(parts)


def test_the_reference_is_up_to_date():
    page = "".join("".join(output["data"]["text/markdown"]) for cell in CELLS for output in cell.get("outputs", []))
    stale = [name for name, thing in PUBLIC.items() if PAGE["reference_entry"](thing, name, 1) not in page]
    assert not stale, "Store the outputs of nbs/guide/reference.ipynb."


def test_help_leaves_out_metadata_routing():
    page = pydoc.render_doc(ml.SplineMixedModel, renderer=pydoc.plaintext)
    assert not re.search(r"set_\w+_request", page) and "lower_limit : float or str" in page
    assert callable(ml.SplineMixedModel("id", "time", "y").set_score_request)
