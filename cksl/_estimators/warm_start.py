"""Tell whether the geometry of the last fit serves the next one."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._runtime.rows import hash_rows


@dataclass(frozen=True)
class KeptGeometry:
    """A geometry, the nodes that it was built on, and the ``fingerprint`` of its inputs."""

    geometry: Any
    nodes: Nodes
    fingerprint: str

    def serves(self, nodes: Nodes, fingerprint: str) -> bool:
        """Whether building on these nodes would give the same geometry again."""
        if fingerprint != self.fingerprint:
            return False
        # The geometry still reads the array that it was built on. If the new X is another, equal
        # array, the old one may have been edited since.
        old = self.nodes.whole
        return old.data is nodes.whole.data or np.array_equal(old.map(hash_rows), nodes.hashes)


def fingerprint(nodes: Nodes, parameters: Any) -> str:
    """A hash of the values and the form of X, of which rows are nodes, and of the parameters."""
    table = nodes.whole
    form = type(table.data).__name__, table.p, table.dtype.name
    return joblib.hash((nodes.hashes, form, nodes.table.left_out, parameters))
