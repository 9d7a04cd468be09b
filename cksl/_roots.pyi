import numpy as np
from numpy.typing import NDArray

def stieltjes_roots(alphas: NDArray[np.float64], c0: float, cu: float) -> NDArray[np.float64]: ...
def leverage_roots(
    spectrum: NDArray[np.float64], c0: float, cu: float, settings: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def secular_root(
    gaps: NDArray[np.float64], coefficients: NDArray[np.float64], norm: float
) -> float: ...
