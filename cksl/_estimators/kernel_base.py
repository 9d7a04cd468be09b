"""What the estimators that take a ``kernel`` share."""

from dataclasses import fields
from typing import Any

from cksl._estimators.base import Classifier
from cksl._geometry.base import Geometry
from cksl._geometry.checks import dominant_columns
from cksl._geometry.nodes import Nodes
from cksl._geometry.pairwise import Pairwise
from cksl._geometry.spec import KernelSpec
from cksl._inference.checks import extreme_parameters
from cksl._inference.problem import GraphProblem, bind_graph
from cksl._input.labels import Labels
from cksl._input.node_names import check_same_order
from cksl._input.table import Table
from cksl._linalg.solvers.solve import Solution
from cksl._runtime.caller import warn
from cksl._runtime.sampling import at_random
from cksl._types import Array

_PROBED_ROWS = 64  # the values of a callable kernel among these tell whether it has changed
_SAMPLE_ROWS = 2**14  # of a Dask array: enough for the spread, the landmarks and the decision


class KernelClassifier(Classifier):
    """A classifier that solves one problem on the geometry that its kernel parameters name."""

    _pairwise = False  # whether the method needs the affinity of every pair of nodes

    def _spec(self) -> KernelSpec:
        names = {field.name for field in fields(KernelSpec)}
        own = {name: value for name, value in self._parameters().items() if name in names}
        return KernelSpec(**own, pairwise=self._pairwise)

    def _sample_size(self) -> int:
        spec = self._spec()
        spec.check_distributed()
        return _SAMPLE_ROWS if spec.rank in ("auto", None) else max(_SAMPLE_ROWS, spec.rank)

    def _read(self, X: Any, reset: bool) -> Table:
        if reset and self._spec().kernel == "precomputed":
            check_same_order(X)
        return super()._read(X, reset)

    def _nodes(self, table: Table, labeled: Array) -> Nodes:
        spec = self._spec()
        nodes = spec.nodes(table, labeled)
        if not spec.takes_rows_as_given and len(columns := dominant_columns(nodes)):
            columns = columns if self._used_columns is None else self._used_columns[columns]
            names = (
                self.feature_names_in_[columns] if hasattr(self, "feature_names_in_") else columns
            )
            warn(
                f"Nearly all the variance of X is in its columns {names.tolist()}, so "
                f"{type(self).__name__} all but ignores the others. Drop those columns, "
                "standardize X, or use AutoClassifier."
            )
        return nodes

    def _extreme_parameters(self, nodes: Nodes) -> str:
        return extreme_parameters(self._parameters(), nodes)

    def _columns_to_use(self, table: Table) -> Array | None:
        return None if self._spec().takes_rows_as_given else super()._columns_to_use(table)

    def _build(self, nodes: Nodes, rest: Table | None = None, **data: Any) -> Geometry:
        return self._spec().build(nodes, rest)

    def _geometry_parameters(self, nodes: Nodes) -> Any:
        spec = self._spec()
        if not callable(spec.kernel):
            return spec
        # A function may have state of its own, which neither its identity nor a pickle shows.
        rows = nodes.table.take(at_random(len(nodes), _PROBED_ROWS))
        return vars(spec) | {"kernel": (id(spec.kernel), spec.kernel(rows, rows))}

    def _record(self, solution: Solution) -> Array:
        self.solver_, self.n_iter_ = solution.solver, solution.n_iter
        self.residual_ = solution.residual
        return solution.f


class GraphClassifier(KernelClassifier):
    """A classifier that works with a Laplacian of the affinities."""

    _pairwise = True

    def _bind(self, geometry: Pairwise, labels: Labels) -> GraphProblem:
        self.gamma_ = geometry.gamma
        return bind_graph(geometry, labels)
