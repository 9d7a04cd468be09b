"""Whole iterations without the GIL: Chebyshev, conjugate gradients, Lanczos and Sinkhorn.

The solvers take their matrix A as a ``Product``. A ``Sparse`` one never returns to Python, but to
report progress and let Ctrl-C act. A ``Callback`` serves any matrix whose product outweighs a call.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from libc.math cimport fabs, pow
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from cksl._core cimport loops_for

cdef enum:
    STEPS_BETWEEN_REPORTS = 32  # a step of a compiled product takes some milliseconds at most


cdef class Product:
    """A matrix of order n, ready for blocks of k columns. It serves one thread."""

    cdef Py_ssize_t n, k
    cdef bint is_double

    def __init__(self, n, k, dtype):
        self.n, self.k, self.is_double = n, k, dtype == np.float64

    cdef int apply(self, void *x, void *y, double a, double b, double c) except -1 nogil:
        """Set y = a A x + b x + c y."""
        with gil:
            raise NotImplementedError

    cdef check(self, block):
        assert block.shape[block.ndim - 2:] == (self.n, self.k)
        assert block.itemsize == (8 if self.is_double else 4)


cdef class Callback(Product):
    """The methods ``product`` and ``recur`` of an ``Operator``."""

    cdef object operator

    def __init__(self, operator, k):
        super().__init__(operator.n, k, operator.dtype)
        self.operator = operator

    cdef array(self, void *values):
        if self.is_double:
            return np.asarray(<double[:self.n, :self.k]> <double *> values)
        return np.asarray(<float[:self.n, :self.k]> <float *> values)

    cdef int apply(self, void *x, void *y, double a, double b, double c) except -1 nogil:
        with gil:
            result = self.array(y)
            if c == 0:
                result[:] = self.operator.product(self.array(x), a, b)
            else:
                if c != -1:
                    result *= -c
                self.operator.recur(self.array(x), a, b, result)
        return 0


cdef class Sparse(Product):
    """W − u vᵀ − v uᵀ, for a CSR matrix W. ``uv`` has the rows u and v, or is None."""

    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] indices
    cdef const unsigned char[::1] data, uv

    def __init__(self, indptr, indices, data, k, uv=None):
        super().__init__(len(indptr) - 1, k, data.dtype)
        assert len(data) and (uv is None or (uv.shape, uv.dtype) == ((2, self.n), data.dtype))
        self.indptr, self.indices, self.data = indptr, indices, data.view(np.uint8)
        self.uv = None if uv is None else uv.ravel().view(np.uint8)

    cdef int apply(self, void *x, void *y, double a, double b, double c) except -1 nogil:
        loops_for(self.is_double).sparse_product(&self.indptr[0], &self.indices[0], &self.data[0],
                                                 0, self.n, x, self.n, y, self.k, a, b, c)
        if self.uv is not None:
            loops_for(self.is_double).subtract_rank_two(&self.uv[0], x, y, self.n, self.k, a)
        return 0


cdef class System(Product):
    """S (scale · K + shift)^order S + E, for the plain products that a solver asks for.

    S and E are diagonal. ``s`` and ``e`` hold their values on ``rows``, and elsewhere, where that
    of S is not 0.
    """

    cdef Product kernel
    cdef const Py_ssize_t[::1] rows
    cdef double scale, shift
    cdef double[2] s, e
    cdef Py_ssize_t order
    cdef double[::1] saved, spare  # room for some rows of x, and for a block, in either precision

    def __init__(self, Product kernel, scale, shift, order, rows, s, e):
        self.n, self.k, self.is_double = kernel.n, kernel.k, kernel.is_double
        self.kernel, self.scale, self.shift, self.order = kernel, scale, shift, order
        self.rows, self.s, self.e = rows.astype(np.intp), s, e
        self.saved = np.empty(len(rows) * self.k + 1)
        self.spare = np.empty(self.n * self.k if order > 1 else 1)

    cdef int apply(self, void *x, void *y, double a, double b, double c) except -1 nogil:
        assert a == 1 and b == 0 and c == 0
        if self.is_double:
            return system_product(self, <double *> x, <double *> y)
        return system_product(self, <float *> x, <float *> y)


cdef int system_product(System A, floating *x, floating *y) except -1 nogil:
    cdef floating *saved = <floating *> &A.saved[0]
    cdef floating *source = x
    cdef floating *target
    cdef floating outer = A.s[1] * A.s[1], diagonal = A.e[1]
    cdef Py_ssize_t i, j, at, left, k = A.k
    for i in range(A.rows.shape[0]):  # few rows change, so x is borrowed, not copied
        for j in range(k):
            saved[i * k + j] = x[A.rows[i] * k + j]
            x[A.rows[i] * k + j] *= <floating> (A.s[0] / A.s[1])
    for left in range(A.order, 0, -1):
        target = y if left % 2 else <floating *> &A.spare[0]
        A.kernel.apply(source, target, A.scale, A.shift, 0)
        source = target
    for i in range(A.rows.shape[0]):
        for j in range(k):
            at = A.rows[i] * k + j
            x[at] = saved[i * k + j]
            saved[i * k + j] = <floating> (A.s[0] * A.s[1] * y[at] + A.e[0] * x[at])
    if outer != 1 or diagonal != 0:
        for at in range(A.n * k):
            y[at] = outer * y[at] + diagonal * x[at]
    for i in range(A.rows.shape[0]):
        memcpy(&y[A.rows[i] * k], &saved[i * k], k * sizeof(floating))
    return 0


cdef int pause(Py_ssize_t step, report, double value) except -1 nogil:
    if step % STEPS_BETWEEN_REPORTS == STEPS_BETWEEN_REPORTS - 1:
        with gil:
            PyErr_CheckSignals()
            if report is not None:
                report(value)
    return 0


def chebyshev_terms(Product A, floating[:, :, ::1] pair, double scale, double shift,
                    Py_ssize_t first, const Py_ssize_t[::1] rows, floating[:, :, ::1] out):
    """Set out[i] to some rows of the term T_j(scale · A + shift) x, where j = first + i.

    pair[j % 2] holds the term j, so the caller begins with x in pair[0].
    """
    A.check(pair.base)
    assert pair.shape[0] == 2 and (out.shape[1], out.shape[2]) == (rows.shape[0], A.k)
    cdef Py_ssize_t i, j, r
    cdef double twice
    with nogil:
        for i in range(out.shape[0]):
            j = first + i
            if j:
                twice = 2 if j > 1 else 1
                A.apply(&pair[1 - j % 2, 0, 0], &pair[j % 2, 0, 0], twice * scale, twice * shift,
                        1 - twice)
            for r in range(rows.shape[0]):
                memcpy(&out[i, r, 0], &pair[j % 2, rows[r], 0], A.k * sizeof(floating))
            pause(i, None, 0)


def clenshaw(Product A, floating[:, :, ::1] pair, double scale, double shift,
             const floating[:, ::1] series, const Py_ssize_t[::1] rows,
             const floating[:, :, ::1] sources, report):
    """Leave Σ_f Σ_j series[f, j] T_j(scale · A + shift) b_f in pair[0]. ``pair`` begins as zeros.

    b_f is sources[f] on ``rows`` and zero elsewhere. ``report`` is told the share that is done.
    """
    A.check(pair.base)
    assert pair.shape[0] == 2 and sources.shape[0] == series.shape[0]
    assert (sources.shape[1], sources.shape[2]) == (rows.shape[0], A.k)
    cdef Py_ssize_t j, f, r, c, degree = series.shape[1] - 1
    cdef double twice
    with nogil:
        for j in range(degree, -1, -1):
            if j < degree:
                twice = 2 if j else 1
                A.apply(&pair[1 - j % 2, 0, 0], &pair[j % 2, 0, 0], twice * scale, twice * shift,
                        -1)
            for r in range(rows.shape[0]):
                for f in range(series.shape[0]):
                    for c in range(A.k):
                        pair[j % 2, rows[r], c] += series[f, j] * sources[f, r, c]
            pause(degree - j, report, 1 - j / (degree + 1.0))


def conjugate_gradient(Product A, floating[:, :, ::1] state, double square, double goal,
                       Py_ssize_t most, report):
    """Take at most ``most`` steps, until ‖r‖², which is ``square`` now, is at most ``goal``.

    ``state`` holds x, r, p and room for A p. ``report`` is told ‖r‖². Return that, and the steps.
    """
    A.check(state.base)
    assert state.shape[0] == 4
    cdef Py_ssize_t steps = 0
    cdef double after
    with nogil:
        while square > goal and steps < most:
            A.apply(&state[2, 0, 0], &state[3, 0, 0], 1, 0, 0)
            after = loops_for(A.is_double).descend(&state[0, 0, 0], &state[1, 0, 0],
                                                   &state[2, 0, 0], &state[3, 0, 0], A.n * A.k,
                                                   square)
            steps += 1
            if after < 0:
                break
            square = after
            pause(steps, report, square)
    return square, steps


def lanczos(Product A, floating[:, :, ::1] pair, double[:, ::1] entries, Py_ssize_t first,
            double tolerance):
    """Fill the rows of ``entries`` from ``first`` on with the (α, β) of the Lanczos recurrence.

    pair[j % 2] holds the vector j. Stop early at a β under ``tolerance`` times the largest, where
    the Krylov space is exhausted. Return the number of rows that are known, and whether it is.
    """
    A.check(pair.base)
    assert pair.shape[0] == 2 and A.k == 1 and entries.shape[1] == 2
    cdef Py_ssize_t j
    cdef double largest = 0
    cdef bint exhausted = False
    with nogil:
        for j in range(first):
            largest = max(largest, entries[j, 1])
        j = first
        while j < entries.shape[0] and not exhausted:
            A.apply(&pair[j % 2, 0, 0], &pair[1 - j % 2, 0, 0], 1, 0,
                    -entries[j - 1, 1] if j else 0)
            entries[j, 1] = loops_for(A.is_double).orthonormalize(
                &pair[1 - j % 2, 0, 0], &pair[j % 2, 0, 0], A.n, &entries[j, 0])
            exhausted = not entries[j, 1] > tolerance * largest
            largest = max(largest, entries[j, 1])
            pause(j - first, None, 0)
            j += 1
    return j, exhausted


def sinkhorn(const double[:, ::1] odds, const double[::1] weights, const double[::1] shares,
             double power, Py_ssize_t steps):
    """Return a factor for each class's row of ``odds``, so that its mean probability is its share.

    Each step raises the factors to ``power``. It stops early once every share is met.
    """
    cdef Py_ssize_t c, _step, k = odds.shape[0], n = odds.shape[1]
    assert (k, n) == (shares.shape[0], weights.shape[0])
    cdef double[::1] factors = np.power(shares, power), means = np.empty(k), scratch = np.empty(n)
    cdef double error, largest
    with nogil:
        for _step in range(steps):
            loops_for(True).class_means(&odds[0, 0], &weights[0], &factors[0], k, n, &scratch[0],
                                        &means[0])
            error = largest = 0
            for c in range(k):
                error = max(error, fabs(means[c] * factors[c] - shares[c]))
                factors[c] = pow(shares[c] / means[c], power)
                largest = max(largest, factors[c])
            for c in range(k):  # shares that the odds rule out would drive them out of range
                factors[c] = max(factors[c] / largest, 1e-100)
            if error < 1e-8:
                break
    return np.asarray(factors)
