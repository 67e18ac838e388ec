#include "check/marks.h"

#include "base/pages.h"
#include "runtime/copy.h"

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

void ab_marks_gather(const ab_marks *marks, size_t replica, const ab_view *view, ab_mark *to)
{
    for (size_t b = 0; b < view->block_count; b++)
        ab_gather_block(&view->blocks[b], sizeof *to, to,
                        variable_of(marks, replica, view->blocks[b].variable));
}

void ab_marks_scatter(const ab_marks *marks, size_t replica, const ab_view *view, const ab_mark *from)
{
    for (size_t b = 0; b < view->block_count; b++)
        ab_scatter_block(&view->blocks[b], sizeof *from,
                         variable_of(marks, replica, view->blocks[b].variable), from);
}

void ab_marks_fill(const ab_marks *marks, size_t replica, const ab_block *block, ab_mark value)
{
    ab_fill_block(block, sizeof value, variable_of(marks, replica, block->variable), &value);
}

void ab_marks_move(const ab_marks *marks, size_t replica, const ab_move *move)
{
    ab_gather_block(&move->source, sizeof(ab_mark), variable_of(marks, replica, move->destination),
                    variable_of(marks, replica, move->source.variable));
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
