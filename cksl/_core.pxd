"""The loops of ``src/``, for every compiled module that calls them."""

from libc.stdint cimport int32_t, int64_t


cdef extern from "loops.h" nogil:
    enum: CKSL_BLOCK

    ctypedef struct cksl_nearest:
        int64_t *keys
        void *worst
        Py_ssize_t k
        int64_t index_mask

    ctypedef struct cksl_cells:
        const void *blocks
        const int32_t *indices
        const int64_t *starts
        Py_ssize_t p

    ctypedef struct cksl_loops:
        void column_sums(const void *, Py_ssize_t, Py_ssize_t, const double *, double *,
                         double *) nogil
        void squared_distances(const void *, Py_ssize_t, Py_ssize_t, const double *, double *) nogil
        bint standardize(const void *, Py_ssize_t, Py_ssize_t, const void *, const void *, double,
                         void *) nogil
        void few_dots(const void *, Py_ssize_t, Py_ssize_t, const void *, Py_ssize_t, void *) nogil
        void arcsinh(void *, Py_ssize_t) nogil
        void laplace(const void *, const void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *,
                     Py_ssize_t, void *) nogil
        void rbf(void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *, const void *,
                 double) nogil
        void softmax(void *, Py_ssize_t, Py_ssize_t) nogil
        void panel_product(const void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *,
                           void *, Py_ssize_t, void *) nogil
        void sparse_product(const int64_t *, const int32_t *, const void *, Py_ssize_t, Py_ssize_t,
                            const void *, Py_ssize_t, void *, Py_ssize_t, double, double,
                            double) nogil
        void subtract_rank_two(const void *, const void *, void *, Py_ssize_t, Py_ssize_t,
                               double) nogil
        double orthonormalize(void *, const void *, Py_ssize_t, double *) nogil
        double descend(void *, void *, void *, const void *, Py_ssize_t, double) nogil
        void class_means(const void *, const void *, const void *, Py_ssize_t, Py_ssize_t, void *,
                         void *) nogil
        void select(const void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *,
                    const void *, bint, const cksl_nearest *) nogil
        void scan_cell(const cksl_cells *, Py_ssize_t, const void *, const int32_t *, Py_ssize_t,
                       const cksl_nearest *) nogil
        void choose_cells(const cksl_cells *, const void *, const void *, Py_ssize_t,
                          const int32_t *, const void *, int32_t *, int32_t *) nogil
        void distances(const void *, const void *, Py_ssize_t, const int32_t *, Py_ssize_t,
                       Py_ssize_t, void *) nogil

    int cksl_best_level()
    const cksl_loops *cksl_table(int level, int is_double)


cdef const cksl_loops *loops_for(bint is_double) noexcept nogil
