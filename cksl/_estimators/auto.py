"""The classifier with nothing to tune."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import validate_data

from cksl._estimators.base import Classifier
from cksl._estimators.documentation import documented
from cksl._estimators.estimates import EstimatesAccuracy
from cksl._geometry.adjacency import read_adjacency
from cksl._geometry.encoding import Encoding, fit_encoding
from cksl._geometry.nodes import Nodes
from cksl._geometry.views.build import Views, build_views
from cksl._geometry.views.linked import graph_views, linked_views
from cksl._inference.decision import Decision
from cksl._inference.ensemble import fit_ensemble
from cksl._inference.new_rows import without_edges
from cksl._inference.result import Result
from cksl._inference.score_sample import ScoreSample
from cksl._input.labels import Labels
from cksl._input.parameters import read_generator
from cksl._input.sheet import read_sheet
from cksl._input.table import Table, is_dask
from cksl._types import Array

# Rows of a Dask array. Graphs gain from more, but each worker gets a copy to search for every row.
_SAMPLE_ROWS = 2**17


class _Edges(Table):
    """What stands for X where there is none: each node's row of the adjacency."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.n, self.p


@documented
@dataclass(eq=False, repr=False)
class AutoClassifier(EstimatesAccuracy, Classifier):
    """Few-label classification with nothing to tune.

    It fits kernels and nearest-neighbor graphs, each at several reaches, and averages them by how
    well they predict held-out labels. The kernels do best on noisy data with many columns, and the
    graphs on curved clusters.

    X may be a pandas, polars or pyarrow table as it was read, with categories, booleans, dates and
    missing cells, or an array with NaN. At ``predict``, columns are found by their names. If a
    graph links the rows, pass it to ``fit`` as well. Of a Dask array, it fits the labeled rows and
    a sample, and labels the rest lazily.

    Parameters
    ----------
    random_state : int, generator or None
        Draws the start of the principal axes, and the samples that stand for a large table.
    $common

    Attributes
    ----------
    $fitted
    ignored_columns_ : list
        The names of the columns that were left out, or their positions in an array: row numbers,
        IDs, nearly unique text and empty columns. ``fit`` gives the reasons in one warning.
    view_weights_ : dict
        How far each view was trusted; the weights sum to 1. "kernel" is an RBF kernel, "components"
        a graph on the top principal components, and "rows" a graph on all the columns.
        "standardized kernel" sees the columns standardized, and "columns" weighs them one by one.
        "local kernel" and "local graph" discount the directions in which neighbors differ. A fit
        has either "components" or "rows". From a dozen labels a class, "projection" is a kernel on
        the outputs of a ridge regression. "self-training" is a linear discriminant that is fitted
        to the others' predictions. A given graph adds "graph" and "spectral" (the edges alone),
        "smoothed" (the features, averaged along the edges) and "neighbors" (the neighbors' mean
        features). From 1,000 labels, a graph may add a vote of the nearest, such as "rows vote".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from cksl import AutoClassifier
    >>> X, digits = load_digits(return_X_y=True)
    >>> y = digits.copy()
    >>> y[50:] = -1
    >>> model = AutoClassifier().fit(X, y)
    >>> bool((model.transduction_ == digits).mean() > 0.85)
    True
    """

    _: KW_ONLY
    random_state: Any = 0
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    # Sparse rows have no encoding, nor has a model saved in format 1.
    _encoding = cast(Encoding | None, None)

    @property
    def ignored_columns_(self) -> list[Any]:
        self._check_fitted()
        return self._encoding.ignored if self._encoding else []

    def fit(self, X: Any, y: Any, *, graph: Any = None) -> Self:
        """Learn from labeled and unlabeled rows together.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features), or None
            The rows. With a graph, None says that its nodes have no features.
        y : array-like of shape (n_samples,)
            The labels: NaN, None, an empty string or -1 where the label is unknown.
        graph : sparse matrix or array of shape (n_samples, n_samples), optional
            The weights of the edges between the rows, and 0 where there is none. Directions and
            self-loops are ignored. The classes of the nodes are in ``transduction_``, and
            ``predict`` goes by features alone.

        Returns
        -------
        self
        """
        with self._fresh_attributes():  # a graph that is refused also ends the last fit
            edges = _read_edges(graph, X, y)
        if edges is None:
            return self._fit(X, y)
        return self._fit(_Edges(edges) if X is None else X, y, edges=edges)

    def fit_predict(self, X: Any, y: Any, *, graph: Any = None) -> Array:
        """Fit, and return ``transduction_``: a label for every row of X or node of the graph."""
        return self.fit(X, y, graph=graph).transduction_

    def _read(self, X: Any, reset: bool) -> Table:
        if isinstance(X, _Edges):
            self.n_features_in_ = 0
            return X
        if not (reset or self.n_features_in_):
            raise ValueError(
                "This model was fitted on a graph without features, so it cannot place new rows. "
                "The classes of its nodes are in transduction_. Add new nodes to the graph, and "
                "fit again."
            )
        if reset:
            sheet = read_sheet(X)
            validate_data(self, X, skip_check_array=True, ensure_2d=False)
            self.n_features_in_ = len(sheet.names)
            self._encoding, table = fit_encoding(sheet)
            return table
        if self._encoding is None:
            return super()._read(X, reset)
        sheet = read_sheet(X)
        if not self._encoding.goes_by_name(sheet):  # warn if only one of the two tables has names
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        return self._encoding.transform(sheet)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _sample_size(self) -> int:
        return _SAMPLE_ROWS

    def _nodes(self, table: Table, labeled: Array) -> Nodes:
        return Nodes(table, labeled, merge=True) if self.n_features_in_ else Nodes(table)

    def _geometry_parameters(self, nodes: Nodes) -> Any:
        return self.random_state, self.n_features_in_ == 0

    def _build(self, nodes: Nodes, edges: Any = None, **data: Any) -> Views:
        rng = read_generator(self.random_state)
        if edges is None:
            return build_views(nodes, rng)
        return (linked_views if self.n_features_in_ else graph_views)(nodes, edges, rng)

    def _learn(self, views: Views, labels: Labels) -> Result:
        result, self.view_weights_ = fit_ensemble(views, labels)
        return result

    def _decide(self, sample: ScoreSample, prior: Array | None, result: Result) -> Decision:
        decision = super()._decide(sample, prior, result)
        self._predictor = without_edges(result, decision)
        return decision


def _read_edges(graph: Any, X: Any, y: Any) -> Any:
    """The adjacency among the rows of X, or None if there are no edges."""
    edges = None if graph is None else read_adjacency(graph, X, y)
    if X is None and (edges is None or not edges.nnz):
        raise ValueError("X is None and no graph gives edges: there is nothing to learn from.")
    if edges is None:
        return None
    if is_dask(X):
        raise ValueError(
            "A graph needs all its rows on one machine, and X is a Dask array. Pass "
            "X.compute(), or leave the graph out."
        )
    name, given = ("y", y) if X is None else ("X", X)
    if given is not None and (n := np.shape(given)[0]) != edges.shape[0]:
        raise ValueError(
            f"graph has {edges.shape[0]} nodes and {name} has {n} rows. Give each node a row, "
            "and build the graph with shape=(n, n) so that isolated nodes are kept."
        )
    return edges if edges.nnz else None
