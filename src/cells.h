/* The search among points that are filed in cells.
 *
 * Distances are sums of squared differences, so they keep their digits however far the points lie
 * from the origin. Each has a lane to itself, so it does not depend on what is computed beside it.
 * A patch of queries meets two registers of points at a time, with its sums in registers. */
#include "neighbors.h"

enum { PATCH_QUERIES = VECTOR_BYTES == 64 ? 8 : 4 };

/* The squared distances from some queries to the points in 2 LANES places, from `place` on. */
INLINE void patch_distances(const int count, const cksl_cells *cells, ptrdiff_t place,
                            const real *queries, const int32_t *picks, vec squares[][2])
{
    const ptrdiff_t p = cells->p, lane = place % CKSL_BLOCK;
    const real *points = (const real *)cells->blocks + (place - lane) * p + lane;
    for (int r = 0; r < count; r++)
        squares[r][0] = squares[r][1] = splat(0);
    for (ptrdiff_t j = 0; j < p; j++, points += CKSL_BLOCK)
        for (int r = 0; r < count; r++)
            for (int v = 0; v < 2; v++) {
                const vec difference = load(points + v * LANES) - queries[picks[r] * p + j];
                squares[r][v] += difference * difference;
            }
}

INLINE void scan_patch(const int count, const cksl_cells *cells, ptrdiff_t place,
                       const real *queries, const int32_t *picks, const cksl_nearest *nearest)
{
    vec squares[PATCH_QUERIES][2];
    real found[PATCH_QUERIES][2 * LANES];
    unsigned hits[PATCH_QUERIES], any = 0;
    patch_distances(count, cells, place, queries, picks, squares);
    for (int r = 0; r < count; r++) {
        const vec worst = splat(((const real *)nearest->worst)[picks[r]]);
        any |= hits[r] = at_most(squares[r][0], worst) | at_most(squares[r][1], worst) << LANES;
        store(found[r], squares[r][0]);
        store(found[r] + LANES, squares[r][1]);
    }
    if (any)
        for (int r = 0; r < count; r++)
            for (; hits[r]; hits[r] &= hits[r] - 1) {
                const int l = lowest_bit(hits[r]);
                offer(nearest, picks[r], found[r][l], cells->indices[place + l]);
            }
}

static void scan_cell(const cksl_cells *cells, ptrdiff_t cell, const void *queries,
                      const int32_t *picks, ptrdiff_t count, const cksl_nearest *nearest)
{
    const ptrdiff_t start = cells->starts[cell], stop = cells->starts[cell + 1];
    for (ptrdiff_t place = start * CKSL_BLOCK; place < stop * CKSL_BLOCK; place += 2 * LANES) {
        ptrdiff_t i = 0;
        for (; i + PATCH_QUERIES <= count; i += PATCH_QUERIES)
            scan_patch(PATCH_QUERIES, cells, place, queries, picks + i, nearest);
        for (; i + 2 <= count; i += 2)
            scan_patch(2, cells, place, queries, picks + i, nearest);
        if (i < count)
            scan_patch(1, cells, place, queries, picks + i, nearest);
    }
}

static void choose_cells(const cksl_cells *centers, const void *gaps, const void *queries,
                         ptrdiff_t count, const int32_t *homes, const void *limits,
                         int32_t *visitors, int32_t *visits)
{
    const ptrdiff_t places = centers->starts[1] * CKSL_BLOCK;
    for (ptrdiff_t first = 0; first < count; first += PATCH_QUERIES) {
        int32_t picks[PATCH_QUERIES];
        for (int r = 0; r < PATCH_QUERIES; r++)
            picks[r] = (int32_t)least(first + r, count - 1);
        for (ptrdiff_t place = 0; place < places; place += 2 * LANES) {
            vec squares[PATCH_QUERIES][2];
            unsigned hits[PATCH_QUERIES];
            patch_distances(PATCH_QUERIES, centers, place, queries, picks, squares);
            for (int r = 0; r < PATCH_QUERIES; r++) {
                const real *gap = (const real *)gaps + homes[picks[r]] * places + place;
                const real *limit = (const real *)limits + 3 * picks[r];
                hits[r] = 0;
                for (int v = 0; v < 2; v++)
                    hits[r] |= (at_most(squares[r][v], limit[0] + limit[1] * load(gap + v * LANES)) &
                                at_most(squares[r][v], splat(limit[2]))) << v * LANES;
            }
            for (int r = 0; r < least(PATCH_QUERIES, count - first); r++)
                for (; hits[r]; hits[r] &= hits[r] - 1) {
                    const ptrdiff_t cell = place + lowest_bit(hits[r]);
                    if (cell != homes[picks[r]])
                        visitors[cell * count + visits[cell]++] = picks[r];
                }
        }
    }
}
