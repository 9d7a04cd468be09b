/* The table that loops.h describes. The build sets BITS (32 or 64), TABLE and the target flags. */
#include "loops.h"

#include "cells.h"
#include "exponentials.h"
#include "neighbors.h"
#include "panel.h"
#include "rows.h"
#include "sparse.h"
#include "vectors.h"

const cksl_loops TABLE = {
    .column_sums = column_sums,
    .squared_distances = squared_distances,
    .standardize = standardize,
    .few_dots = few_dots,
    .arcsinh = arcsinh,
    .laplace = laplace,
    .rbf = rbf,
    .softmax = softmax,
    .panel_product = panel_product,
    .sparse_product = sparse_product,
    .subtract_rank_two = subtract_rank_two,
    .orthonormalize = orthonormalize,
    .descend = descend,
    .class_means = class_means,
    .select = select_nearest,
    .scan_cell = scan_cell,
    .choose_cells = choose_cells,
    .distances = distances,
};
