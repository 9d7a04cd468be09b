"""The one BLAS and LAPACK shim: layout, integer width, workspace and ``info`` are handled here.

Matrices are row-major, with any row stride. Fortran sees their transposes, so our lower triangle
is its upper one. Every routine works in place and without the GIL.
"""

import numpy as np

from cython cimport floating
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack


cdef int stride(const floating[:, :] a) except -1:
    """The leading dimension. NumPy reports any stride along an axis of length 1."""
    assert a.shape[1] == 1 or a.strides[1] == sizeof(floating)
    return a.strides[0] // sizeof(floating) if a.shape[0] > 1 else a.shape[1]


def cholesky(floating[:, :] a):
    """Overwrite the lower triangle with its Cholesky factor; return whether that exists."""
    cdef int n = a.shape[0], lda = stride(a), info
    with nogil:
        if floating is double:
            lapack.dpotrf("U", &n, &a[0, 0], &lda, &info)
        else:
            lapack.spotrf("U", &n, &a[0, 0], &lda, &info)
    return info == 0


def invert(double[:, ::1] a):
    """Overwrite a positive definite matrix with its inverse; return whether it was one."""
    cdef int n = a.shape[0], info
    cdef Py_ssize_t i, j
    with nogil:
        lapack.dpotrf("U", &n, &a[0, 0], &n, &info)
        if info == 0:
            lapack.dpotri("U", &n, &a[0, 0], &n, &info)
        for i in range(n):
            for j in range(i):
                a[j, i] = a[i, j]
    return info == 0


def divide(floating[:, :] b, floating[:, :] factor, bint transposed):
    """Overwrite b with b L⁻¹, or b L⁻ᵀ, where L is the lower triangle of ``factor``."""
    cdef int m = b.shape[1], n = b.shape[0], lda = stride(factor), ldb = stride(b)
    cdef char trans = b"T" if transposed else b"N"
    cdef floating one = 1
    with nogil:
        if floating is double:
            blas.dtrsm("L", "U", &trans, "N", &m, &n, &one, &factor[0, 0], &lda, &b[0, 0], &ldb)
        else:
            blas.strsm("L", "U", &trans, "N", &m, &n, &one, &factor[0, 0], &lda, &b[0, 0], &ldb)


def subtract_product(floating[:, :] c, floating[:, :] a, floating[:, :] b):
    """Subtract a bᵀ from c."""
    cdef int m = c.shape[1], n = c.shape[0], k = a.shape[1]
    cdef int lda = stride(a), ldb = stride(b), ldc = stride(c)
    cdef floating one = 1, minus = -1
    with nogil:
        if floating is double:
            blas.dgemm("T", "N", &m, &n, &k, &minus, &b[0, 0], &ldb, &a[0, 0], &lda, &one,
                       &c[0, 0], &ldc)
        else:
            blas.sgemm("T", "N", &m, &n, &k, &minus, &b[0, 0], &ldb, &a[0, 0], &lda, &one,
                       &c[0, 0], &ldc)


def solve_indefinite(floating[:, ::1] a, floating[:, ::1] b):
    """Overwrite the lower triangle with its LDLᵀ factors, and each row of b with its solution.

    Return False if a pivot is zero.
    """
    cdef int n = a.shape[0], k = b.shape[0], size = 64 * n, info
    cdef int[::1] pivots = np.empty(n, np.intc)
    cdef floating[::1] work = np.empty(size, np.float64 if floating is double else np.float32)
    with nogil:
        if floating is double:
            lapack.dsysv("U", &n, &k, &a[0, 0], &n, &pivots[0], &b[0, 0], &n, &work[0], &size,
                         &info)
        else:
            lapack.ssysv("U", &n, &k, &a[0, 0], &n, &pivots[0], &b[0, 0], &n, &work[0], &size,
                         &info)
    return info == 0


def pivoted_cholesky(double[:, ::1] a, double tolerance):
    """Factor a semidefinite matrix, destroying it, until no pivot is above ``tolerance``.

    Return (L, order): L is lower trapezoidal, and L Lᵀ ≈ a[order][:, order].
    """
    cdef int n = a.shape[0], rank, info
    cdef int[::1] pivots = np.empty(n, np.intc)
    cdef double[::1] work = np.empty(2 * n)
    if np.diagonal(a).max() <= tolerance:  # LAPACK would take the first pivot regardless
        return np.empty((n, 0)), np.arange(n)
    with nogil:
        lapack.dpstrf("U", &n, &a[0, 0], &n, &pivots[0], &rank, &tolerance, &work[0], &info)
    return np.tril(np.asarray(a)[:, :rank]), np.asarray(pivots) - 1


def eigh(floating[:, ::1] a):
    """Overwrite a, read from its lower triangle, with its eigenvectors, one per row.

    Return the eigenvalues, in rising order. The workspace is 2 n² values.
    """
    if a.shape[0] > 32750:  # the workspace's size must fit LAPACK's 32-bit integers
        raise ValueError(
            f"LAPACK cannot diagonalize {a.shape[0]} rows; use solver='iterative' or 'cholesky'.")
    dtype = np.float64 if floating is double else np.float32
    cdef int n = a.shape[0], size = 1 + 70 * n + 2 * n * n, count = 3 + 5 * n, info
    cdef floating[::1] values = np.empty(n, dtype), work = np.empty(size, dtype)
    cdef int[::1] integers = np.empty(count, np.intc)
    with nogil:
        if floating is double:
            lapack.dsyevd("V", "U", &n, &a[0, 0], &n, &values[0], &work[0], &size, &integers[0],
                          &count, &info)
        else:
            lapack.ssyevd("V", "U", &n, &a[0, 0], &n, &values[0], &work[0], &size, &integers[0],
                          &count, &info)
    if info:
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    return np.asarray(values)
