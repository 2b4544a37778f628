"""Every public name has a whole numpydoc docstring, its example runs, and the reference shows it."""

import doctest
import inspect
import pydoc
import re
import warnings
from functools import cache

import matplotlib.pyplot as plt
import pytest
import reference
from notebooks import NBS, read

import mam_longitudinal as ml
from mam_longitudinal import datasets, plots
from mam_longitudinal.core.docstrings import entries, sections

PUBLIC = {entry.full_name: entry.thing for entry in reference.every_entry()}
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
    made = reference.notebooks()
    stored = {path: read(path) for path in [NBS / "guide/reference.ipynb", *NBS.glob("reference/*.ipynb")]}
    stale = [path.name for path in made | stored if made.get(path) != stored.get(path)]
    assert not stale, "Run python .ci/refresh.py --reference."


def test_the_reference_has_every_public_name():
    assert {*ml.__all__, *plots.__all__, *datasets.__all__} <= set(PUBLIC)
    for kind in reference.ESTIMATORS:
        ours = [name for base in kind.__mro__ if "mam_" in base.__module__ for name in reference.own_methods(base)]
        assert set(ours) <= {entry.name for entry in reference.every_entry() if entry.owner in kind.__mro__}
    assert "contrast" not in [entry.name for entry in reference.methods_of(ml.SoftLongitudinalImpute)]


def test_help_leaves_out_metadata_routing():
    page = pydoc.render_doc(ml.SplineMixedModel, renderer=pydoc.plaintext)
    assert not re.search(r"set_\w+_request", page) and "lower_limit : float or str" in page
    assert callable(ml.SplineMixedModel("id", "time", "y").set_score_request)
