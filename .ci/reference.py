"""The reference, made from the docstrings: an index, a page for each estimator, and the place of every name."""

import doctest
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from notebooks import NBS, Notebook, make_cell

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

# Each with the tutorial that uses it.
ESTIMATORS: dict[type, str] = {
    ml.SplineMixedModel: "tutorials/trial",
    ml.LowRankMixedModel: "tutorials/several_outcomes",
    ml.SoftLongitudinalImpute: "longitudinal/study",
    ml.SoftLongitudinalRegression: "longitudinal/study",
    ml.ModalTrajectoryModel: "tutorials/bad_records",
    ml.JointModel: "tutorials/risks",
    ml.LatentClassModel: "tutorials/kinds_of_course",
    ml.ModalAdditiveRegressor: "tutorials/messy_table",
    ml.ModalAdditiveClassifier: "tutorials/labels",
    ml.TrajectoryFeatures: "models/features",
}
SHARED: dict[type, str] = {TrajectoryModel: "the trajectory models", TableModel: "the regressor and the classifier"}
# The trajectory models' methods by page. Any other is on the page "fitting".
TOPICS = {
    "trials": "contrast test adjusted_means table power sample_size tipping_point",
    "subjects": "predict predict_interval predict_quantiles predict_proba predict_rate impute simulate features "
    "centiles z_scores scores",
    "population": "mean_curve mean_interval effect effect_interval grade_shares dropout components covariance "
    "coefficients coefficient_covariance",
}
PIECES: list[Callable] = [modal_risk, half_quadratic, Blocks, backward_stepwise]
PIECES += [make_grid, to_matrix, project, soft_svd, soft_impute]
# The papers' released names that have no numpydoc entry: the module, and what each is.
OTHER_PIECES = {
    "KERNELS": ("modal.risk", "The kernels of the modal risk, by name."),
    "soft_regression": ("longitudinal.regression", "The regression of a process on covariates, under a nuclear norm."),
}
PAGES = {
    "trials": ("Contrasts, tests and power", "Methods of the trajectory models that compare arms and plan a trial"),
    "subjects": ("Predictions for subjects", "Methods of the trajectory models that answer for each subject"),
    "population": ("The population's curves", "Methods of the trajectory models that describe the whole cohort"),
    "fitting": ("Fitting, checking and saving", "Methods of the trajectory models that fit, check and report"),
    "tables": ("Methods of the table models", "What the regressor and the classifier share"),
    "functions": ("Functions and warnings", "The MMRM, comparing, reshaping and loading"),
    "plots": ("Plots", "The figures in `mam_longitudinal.plots`"),
    "datasets": ("Data sets", "The real and simulated data in `mam_longitudinal.datasets`"),
    "papers": ("The papers' functions", "The algorithms on arrays, each imported from the module that derives it"),
}
INTRODUCTION = """\
Code that uses these names keeps working in later releases. Everything else is internal. Each entry is what `help()` \
shows, and every example is run as a test. The search box finds any name, argument or fitted attribute.

Wherever a DataFrame is taken, a polars one will do. The estimators also have scikit-learn's `get_params`, \
`set_params` and `get_metadata_routing`. The table models have `n_features_in_` and `feature_names_in_`, and \
`TrajectoryFeatures` has `fit_transform` and `set_output`."""


@dataclass(frozen=True)
class Entry:
    "A class, a function, or a method of the class `owner`."

    name: str
    thing: Callable
    page: str
    owner: type | None = None

    @property
    def parts(self) -> dict[str, str]:
        return sections(self.thing.__doc__ or "")

    @property
    def summary(self) -> str:
        return " ".join(self.parts[""].split("\n\n")[0].split())

    @property
    def full_name(self) -> str:
        return f"{self.owner.__name__}.{self.name}" if self.owner else self.name

    def link(self, folder: str = "") -> str:
        return f"[`{self.name}`]({folder}{self.page}.ipynb#{self.name})"


@dataclass(frozen=True)
class Name:
    "Where a name is described, for the site's search and links."

    name: str
    kind: str  # name, method, attribute or argument
    page: str
    anchor: str
    context: str
    text: str
    owners: tuple[str, ...] = ()  # what may stand before it, with a dot


def page_of(estimator: str) -> str:
    "In lower case, as nbdev names every page."
    return re.sub(r"(?<!^)(?=[A-Z])", "_", estimator).lower()


def own_methods(kind: type) -> dict[str, Callable]:
    "The public ones that this class itself defines."
    members = {name: getattr(member, "fn", member) for name, member in vars(kind).items() if not name.startswith("_")}
    return {name: member for name, member in members.items() if inspect.isfunction(member)}


def with_methods(thing: Callable, page: str) -> Iterator[Entry]:
    yield Entry(thing.__name__, thing, page)
    if inspect.isclass(thing):
        yield from (Entry(name, method, page, thing) for name, method in own_methods(thing).items())


@cache
def every_entry() -> list[Entry]:
    "The shared methods come first, since a name alone usually means one of them."
    shared = own_methods(TrajectoryModel)
    found = [
        Entry(name, shared.pop(name), page, TrajectoryModel) for page, names in TOPICS.items() for name in names.split()
    ]
    found += [Entry(name, method, "fitting", TrajectoryModel) for name, method in shared.items()]
    found += [Entry(name, method, "tables", TableModel) for name, method in own_methods(TableModel).items()]
    for kind in ESTIMATORS:
        found += with_methods(kind, page_of(kind.__name__))
    for module, page in {ml: "functions", plots: "plots", datasets: "datasets"}.items():
        things = [getattr(module, name) for name in module.__all__]
        for thing in sorted(things, key=inspect.isclass):
            found += [] if thing in ESTIMATORS else with_methods(thing, page)
    return found + [Entry(piece.__name__, piece, "papers") for piece in PIECES]


@cache
def methods_of(kind: type) -> list[Entry]:
    "Its own and those that it inherits, less any that it does not offer."
    required = [name for name, own in inspect.signature(kind).parameters.items() if own.default is own.empty]
    model = kind(**{name: ml.SplineMixedModel("id", "t", "y") if name == "model" else name for name in required})
    found: dict[str, Entry] = {}
    for base in kind.__mro__:
        for entry in every_entry():
            if entry.owner is base and hasattr(model, entry.name):
                found.setdefault(entry.name, entry)
    return list(found.values())


def owners(entry: Entry) -> list[str]:
    "The estimators that have this method."
    return [kind.__name__ for kind in ESTIMATORS if entry in methods_of(kind)]


def items(text: str) -> Iterator[tuple[list[str], str, str]]:
    "The names, type and description of each item of a numpydoc list."
    for item in entries(text).values():
        first, *description = (line.strip() for line in item.splitlines())
        names, _, kind = first.partition(" : ")
        yield names.split(", "), kind, " ".join(description)


def example_code(entry: Entry, results: bool = True) -> list[str]:
    "Without prompts, and after the example that it continues, so that it runs as copied. Results are comments."
    text = entry.parts["Examples"]
    earlier = re.match(r"Continuing the example of `(\w+)`", text)
    lines = []
    if earlier:
        lines = example_code(next(own for own in every_entry() if own.full_name == earlier[1]), results=False)
    for example in doctest.DocTestParser().get_examples(text):
        if results or not example.want:
            lines += re.sub(r" *# doctest.*", "", example.source).splitlines()
            lines += [f"# {line}" for line in example.want.splitlines()]
    return lines


def section_text(entry: Entry, heading: str, text: str) -> str:
    if heading == "Examples":
        words = re.sub(r"^Continuing the example of `\w+`[:.]?", "", text.partition(">>>")[0]).strip(" ,\n")
        code = "\n".join(example_code(entry))
        return f"**Example.** {words[:1].upper()}{words[1:]}".strip() + f"\n\n```python\n{code}\n```"
    lines = []
    for names, kind, description in items(text):
        label = ", ".join(f"`{name}`" for name in names)
        if heading in ("Parameters", "Attributes"):
            label = ", ".join(f"[`{name}`]{{#{entry.name}-{name.lstrip('*')}}}" for name in names)
        label += f" ({kind})" if kind else ""
        lines.append(f"- {label}: {description}" if description else f"- {label}")
    return f"**{heading}**\n\n" + "\n".join(lines)


def entry_text(entry: Entry) -> str:
    call = f"model.{entry.name}" if entry.owner else entry.name
    if not (inspect.isclass(entry.thing) and issubclass(entry.thing, Warning)):
        bare = [own.replace(annotation=own.empty) for own in inspect.signature(entry.thing).parameters.values()]
        call += str(inspect.Signature([own for own in bare if own.name != "self"]))
    signature = "\n".join(textwrap.wrap(call, 100, subsequent_indent="    "))
    parts = entry.parts
    blocks = [f"## {entry.name} {{#{entry.name}}}", f"```{{.python .signature}}\n{signature}\n```", parts.pop("")]
    if entry.owner is TrajectoryModel:
        lacking = [kind.__name__ for kind in ESTIMATORS if issubclass(kind, TrajectoryModel)]
        lacking = [f"`{name}`" for name in lacking if name not in owners(entry)]
        blocks += [f"This entry does not apply to {' or '.join(lacking)}."] if lacking else []
    if entry.page == "papers":
        module = entry.thing.__module__.removeprefix("mam_longitudinal.")
        blocks.append(f"It is derived in [`{module}`](../{module.replace('.', '/')}.ipynb).")
    return "\n\n".join(blocks + [section_text(entry, heading, text) for heading, text in parts.items()])


def listing(listed: list[Entry], folder: str = "") -> str:
    return "\n".join(f"- {entry.link(folder)}: {entry.summary}" for entry in listed)


def page_cells(page: str) -> list[str]:
    own = [entry for entry in every_entry() if entry.page == page]
    if page in PAGES:
        cells = ["# {}\n\n> {}".format(*PAGES[page]), " · ".join(entry.link() for entry in own), *map(entry_text, own)]
        for name, (module, text) in OTHER_PIECES.items() if page == "papers" else ():
            place = f"[`{module}`](../{module.replace('.', '/')}.ipynb)"
            cells.append(f"## {name} {{#{name}}}\n\n{text} It is derived in {place}.")
        return cells
    kind = getattr(ml, own[0].name)
    first, *rest = map(entry_text, own)
    start = f"See [its methods](#methods), or [a longer example](../{ESTIMATORS[kind]}.ipynb)."
    return [f"# {kind.__name__}\n\n> Reference", start, first, f"## Methods\n\n{listing(methods_of(kind))}", *rest]


def index_cells() -> list[str]:
    folder = "../reference/"
    classes = [entry for entry in every_entry() if entry.thing in ESTIMATORS]
    cells = ["# Reference\n\n> Every public name", INTRODUCTION, f"## Estimators\n\n{listing(classes, folder)}"]
    for page, (title, subtitle) in PAGES.items():
        links = [entry.link(folder) for entry in every_entry() if entry.page == page]
        links += [f"[`{name}`]({folder}papers.ipynb#{name})" for name in OTHER_PIECES if page == "papers"]
        cells.append(f"## {title}\n\n{subtitle}.\n\n{' · '.join(links)}")
    lines = []
    for kind in ESTIMATORS:
        links = [entry.link(folder) for entry in every_entry() if entry.owner is kind]
        lines += [f"- **{kind.__name__}**: {' · '.join(links)}"] if links else []
    return [*cells, "## Methods of one estimator\n\n" + "\n".join(lines)]


def notebooks() -> dict[Path, Notebook]:
    pages = {NBS / "guide/reference.ipynb": index_cells()}
    for page in dict.fromkeys(entry.page for entry in every_entry()):
        pages[NBS / f"reference/{page}.ipynb"] = page_cells(page)
    note = "<!-- Made from the docstrings by .ci/refresh.py. -->"
    kernel = {"display_name": "python3", "language": "python", "name": "python3"}
    return {
        path: {
            "cells": [make_cell("markdown", text, f"cell-{k}") for k, text in enumerate([*cells, note])],
            "metadata": {"kernelspec": kernel},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        for path, cells in pages.items()
    }


@cache
def names() -> list[Name]:
    found = []
    for entry in every_entry():
        if entry.owner:
            context = f"method of {SHARED.get(entry.owner, entry.owner.__name__)}"
            held = tuple(owners(entry) or [entry.owner.__name__])
            found.append(Name(entry.name, "method", entry.page, entry.name, context, entry.summary, held))
        else:
            context = "class" if inspect.isclass(entry.thing) else "function"
            found.append(Name(entry.name, "name", entry.page, entry.name, context, entry.summary))
        for heading, kind in {"Parameters": "argument", "Attributes": "attribute"}.items():
            context = f"{kind} of {entry.name if entry.owner in SHARED else entry.full_name}"
            for listed, _, text in items(entry.parts.get(heading, "")):
                for name in (name for name in listed if not name.startswith("*")):
                    found.append(Name(name, kind, entry.page, f"{entry.name}-{name}", context, text, (entry.name,)))
    others = [Name(name, "name", "papers", name, module, text) for name, (module, text) in OTHER_PIECES.items()]
    return found + others
