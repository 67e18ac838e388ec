#include "executable/field_layout.h"

size_t ab_field_row_at(const ab_field *field, size_t place)
{
    if (!field->row_ends)
        return place / (field->view.count / field->row_count);
    size_t low = 0, high = field->row_count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (field->row_ends[middle] > place)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

typedef struct row_search {
    const ab_field *field;
    int64_t grain; /* the alignment, in elements */
    ab_element *starts;
    bool *is_found;
} row_search;

/* Each run says where the rows that it touches would have to begin. */
static bool agrees_on_starts(void *context, const ab_block *run)
{
    const row_search *search = context;
    const size_t end = (size_t)(run->place + ab_block_count(run));
    for (size_t place = (size_t)run->place; place < end;) {
        const size_t row = ab_field_row_at(search->field, place);
        const int64_t start = run->offset + (int64_t)ab_field_row_begin(search->field, row) - run->place;
        ab_element *known = &search->starts[row];
        if (start % search->grain != 0 ||
            (search->is_found[row] && (known->variable != run->variable || known->offset != start)))
            return false;
        *known = (ab_element){run->variable, start};
        search->is_found[row] = true;
        place = ab_field_row_begin(search->field, row + 1);
    }
    return true;
}

ab_field_layout ab_field_layout_of(const ab_field *field, size_t alignment)
{
    const ab_view *view = &field->view;
    ab_field_layout layout = {.spacing = AB_ROWS_EVEN};
    if (view->count == 0)
        return layout;

    const int64_t grain = (int64_t)ab_divide_up(alignment, abele_type_size(view->type));
    const size_t shape[] = {field->row_count, view->count / field->row_count};
    int64_t strides[2];
    if (!field->row_ends && ab_view_is_strided(view, 2, shape, &layout.first, strides)) {
        layout.stride = strides[0];
        if ((shape[1] > 1 && strides[1] != 1) || layout.first.offset % grain != 0 ||
            layout.stride % grain != 0)
            layout.spacing = AB_ROWS_SCATTERED;
        return layout;
    }

    row_search search = {field, grain, AB_NEW(ab_element, field->row_count), AB_NEW(bool, field->row_count)};
    bool is_listed = true;
    for (size_t b = 0; b < view->block_count && is_listed; b++)
        is_listed = ab_block_each_run(&view->blocks[b], agrees_on_starts, &search);
    free(search.is_found);
    if (is_listed)
        return (ab_field_layout){.spacing = AB_ROWS_LISTED, .starts = search.starts};
    free(search.starts);
    return (ab_field_layout){.spacing = AB_ROWS_SCATTERED};
}
