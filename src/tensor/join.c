/* See join.h. */
#include "tensor/join.h"

static bool is_as_large_as_its_join(const abele_tensor *tensor)
{
    const ab_join *join = tensor->join;
    return join && (int64_t)tensor->count == join->rows * join->parts[join->count - 1].end;
}

size_t ab_join_pieces_of(const abele_tensor *tensor)
{
    return is_as_large_as_its_join(tensor) ? tensor->join->pieces : tensor->count > 0;
}

const ab_join *ab_whole_join_of(const abele_tensor *tensor, int64_t rows)
{
    const bool is_whole =
        is_as_large_as_its_join(tensor) && tensor->join->rows == rows && ab_tensor_is_row_major(tensor);
    return is_whole ? tensor->join : NULL;
}

size_t ab_join_weight_of(const abele_tensor *tensor, int64_t rows)
{
    const ab_join *join = ab_whole_join_of(tensor, rows);
    return join ? join->weight : 1;
}

const ab_join *ab_join_create(int64_t rows, size_t count, const abele_tensor *const *parts)
{
    ab_join *join = ab_arena_alloc(&parts[0]->space->arena, 1, sizeof *join + count * sizeof(ab_join_part));
    join->rows = rows;
    int64_t end = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i]->count) {
            end += (int64_t)parts[i]->count / rows;
            join->parts[join->count++] = (ab_join_part){parts[i], end};
            join->weight += ab_join_weight_of(parts[i], rows);
            join->pieces += ab_join_pieces_of(parts[i]);
        }
    return join;
}
