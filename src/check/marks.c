#include "check/marks.h"

#include "base/pages.h"

bool ab_marks_create(ab_marks *marks, const abele_executable *executable, size_t replicas)
{
    const size_t limit = (size_t)1 << 52; /* refused when it is reserved, without overflowing first */
    *marks = (ab_marks){.offsets = AB_NEW(size_t, executable->variables.count), .replicas = replicas};
    for (size_t v = 0; v < executable->variables.count; v++) {
        marks->offsets[v] = marks->part;
        marks->part = AB_MIN(marks->part + executable->variables.items[v].count, limit);
    }
    marks->pages = ab_pages_reserve(marks->part * replicas * sizeof(ab_mark), AB_PAGES_DENSE,
                                    "the checker's record of each element");
    return marks->pages != NULL;
}

void ab_marks_free(ab_marks *marks)
{
    ab_pages_release(marks->pages, marks->part * marks->replicas * sizeof(ab_mark));
    free(marks->offsets);
}

static ab_mark *variable_of(const ab_marks *marks, size_t replica, uint32_t variable)
{
    return marks->pages + replica * marks->part + marks->offsets[variable];
}

typedef enum direction { TO_PLACES, TO_ELEMENTS, FIRST_PLACE_TO_ELEMENTS } direction;

static void copy(ab_mark *to, const ab_mark *from, const ab_axis *axes, uint32_t rank, direction way)
{
    if (rank == 0) {
        *to = *from;
        return;
    }
    const int64_t extent = axes->extent, to_stride = way == TO_PLACES ? axes->place_stride : axes->stride;
    const int64_t from_stride = way == TO_PLACES ? axes->stride : way == TO_ELEMENTS ? axes->place_stride : 0;
    if (rank > 1) {
        for (int64_t i = 0; i < extent; i++)
            copy(to + i * to_stride, from + i * from_stride, axes + 1, rank - 1, way);
    } else if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)extent * sizeof *to);
    } else if (to_stride == 1 && from_stride == 0 && *from == 0) {
        memset(to, 0, (size_t)extent * sizeof *to);
    } else {
        for (int64_t i = 0; i < extent; i++)
            to[i * to_stride] = from[i * from_stride];
    }
}

void ab_marks_gather(const ab_marks *marks, size_t replica, const ab_view *view, ab_mark *to)
{
    for (size_t b = 0; b < view->block_count; b++) {
        const ab_block *block = &view->blocks[b];
        copy(to + block->place, variable_of(marks, replica, block->variable) + block->offset, block->axes,
             block->rank, TO_PLACES);
    }
}

void ab_marks_scatter(const ab_marks *marks, size_t replica, const ab_view *view, const ab_mark *from)
{
    for (size_t b = 0; b < view->block_count; b++) {
        const ab_block *block = &view->blocks[b];
        copy(variable_of(marks, replica, block->variable) + block->offset, from + block->place, block->axes,
             block->rank, TO_ELEMENTS);
    }
}

void ab_marks_fill(const ab_marks *marks, size_t replica, const ab_block *block, ab_mark value)
{
    copy(variable_of(marks, replica, block->variable) + block->offset, &value, block->axes, block->rank,
         FIRST_PLACE_TO_ELEMENTS);
}

void ab_marks_move(const ab_marks *marks, size_t replica, const ab_move *move)
{
    const ab_block *block = &move->source;
    copy(variable_of(marks, replica, move->destination) + block->place,
         variable_of(marks, replica, block->variable) + block->offset, block->axes, block->rank, TO_PLACES);
}

size_t ab_marks_first(const ab_mark *marks, size_t count)
{
    if (count == 0 || (marks[0] == 0 && ab_is_uniform(marks, count * sizeof *marks)))
        return count;
    size_t first = 0;
    while (marks[first] == 0)
        first++;
    return first;
}
