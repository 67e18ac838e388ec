/* The loops of small.c for the type REAL, with names that NAMED makes. This file forgets both. */

typedef struct {
    _Alignas(AB_CACHE_LINE) REAL rows[SIDE][SIDE];
} NAMED(tile);

/* The columns that the matrix lacks are zeros. */
AB_INLINED void NAMED(load)(NAMED(tile) *tile, ab_dense from)
{
    const REAL *entries = (const REAL *)from.data;
    if (from.columns < SIDE)
        memset(tile, 0, from.rows * sizeof *tile->rows);
    for (size_t r = 0; r < from.rows; r++)
        if (from.is_column_major)
            _Pragma("GCC unroll 4") for (size_t c = 0; c < from.columns; c++)
                tile->rows[r][c] = entries[c * from.stride + r];
        else if (from.columns == SIDE)
            memcpy(tile->rows[r], entries + r * from.stride, sizeof *tile->rows);
        else
            memcpy(tile->rows[r], entries + r * from.stride, from.columns * sizeof *entries);
}

AB_INLINED void NAMED(store)(const NAMED(tile) *tile, ab_dense to)
{
    REAL *entries = (REAL *)to.data;
    for (size_t c = 0; to.is_column_major && c < to.columns; c++)
        _Pragma("GCC unroll 4") for (size_t r = 0; r < to.rows; r++)
            entries[c * to.stride + r] = tile->rows[r][c];
    for (size_t r = 0; !to.is_column_major && r < to.rows; r++)
        if (to.columns == SIDE)
            memcpy(entries + r * to.stride, tile->rows[r], sizeof *tile->rows);
        else
            memcpy(entries + r * to.stride, tile->rows[r], to.columns * sizeof *entries);
}

AB_INLINED void NAMED(solve)(ab_dense a, abele_triangle triangle, ab_dense b)
{
    NAMED(tile) x;
    NAMED(load)(&x, b);
    const size_t down = a.is_column_major ? 1 : a.stride, across = a.is_column_major ? a.stride : 1;
    for (size_t done = 0; done < a.rows; done++) {
        const size_t k = triangle.is_lower ? done : a.rows - 1 - done;
        const REAL *column = (const REAL *)a.data + k * across;
        if (!triangle.has_unit_diagonal) {
            const REAL pivot = column[k * down];
            EACH_COLUMN x.rows[k][c] /= pivot;
        }
        REAL known[SIDE];
        EACH_COLUMN known[c] = x.rows[k][c];
        for (size_t r = triangle.is_lower ? k + 1 : 0; r < (triangle.is_lower ? a.rows : k); r++) {
            const REAL factor = column[r * down];
            EACH_COLUMN x.rows[r][c] -= factor * known[c];
        }
    }
    NAMED(store)(&x, b);
}

AB_INLINED size_t NAMED(cholesky)(ab_dense a)
{
    NAMED(tile) u;
    NAMED(load)(&u, a);
    int k = 0;
    for (; k < (int)a.rows && u.rows[k][k] > 0; k++) {
        const REAL pivot = sqrt(u.rows[k][k]);
        REAL known[SIDE];
        EACH_COLUMN u.rows[k][c] = known[c] = c > k ? u.rows[k][c] / pivot : c == k ? pivot : 0;
        for (int r = k + 1; r < (int)a.rows; r++) {
            const REAL factor = u.rows[k][r];
            EACH_COLUMN u.rows[r][c] -= factor * known[c];
        }
    }
    NAMED(store)(&u, a);
    return (size_t)k;
}

AB_INLINED void NAMED(lu)(ab_dense a)
{
    NAMED(tile) both;
    NAMED(load)(&both, a);
    for (int k = 0; k < (int)a.rows; k++) {
        REAL known[SIDE];
        EACH_COLUMN known[c] = both.rows[k][c];
        const REAL pivot = both.rows[k][k];
        for (int r = k + 1; r < (int)a.rows; r++) {
            const REAL factor = both.rows[r][k] / pivot;
            EACH_COLUMN {
                const REAL old = both.rows[r][c];
                both.rows[r][c] = c > k ? old - factor * known[c] : c == k ? factor : old;
            }
        }
    }
    NAMED(store)(&both, a);
}

#undef REAL
#undef NAMED
