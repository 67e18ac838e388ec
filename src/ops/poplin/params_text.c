/* A convolution's parameters as a table for people, and from JSON. */
#include "ops/json.h"
#include "ops/poplin/params.h"

/* A list with one entry for each dimension of the field. */
typedef struct row {
    const char *label;        /* in the table */
    const char *parent, *key; /* in JSON */
    size_t offset, stride, size;
} row;

#define MEMBER(member) ((abele_poplin_params *)NULL)->member
#define SHAPE_ROW(key, array)                                                                                \
    {                                                                                                        \
        key, NULL, key, offsetof(abele_poplin_params, array), sizeof(size_t), sizeof(size_t)                 \
    }
#define WINDOW_ROW(label, parent, key, member)                                                               \
    {                                                                                                        \
        label, parent, key, offsetof(abele_poplin_params, windows) + offsetof(abele_window, member),         \
            sizeof(abele_window), sizeof MEMBER(windows[0].member)                                           \
    }
#define TRANSFORM_ROWS(word, member, step_label, step_key)                                                   \
    WINDOW_ROW(word "TruncationLower", word "Transform", "truncationLower", member.truncate_lower),          \
        WINDOW_ROW(word "TruncationUpper", word "Transform", "truncationUpper", member.truncate_upper),      \
        WINDOW_ROW(step_label, word "Transform", step_key, member.step),                                     \
        WINDOW_ROW(word "PaddingLower", word "Transform", "paddingLower", member.pad_lower),                 \
        WINDOW_ROW(word "PaddingUpper", word "Transform", "paddingUpper", member.pad_upper)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
static const row field_row = SHAPE_ROW("inputFieldShape", field),
                 kernel_row = SHAPE_ROW("kernelShape", kernel);
static const row window_rows[] = {TRANSFORM_ROWS("input", input, "inputDilation", "dilation"),
                                  WINDOW_ROW("flipInput", "inputTransform", "flip", input.flip),
                                  TRANSFORM_ROWS("kernel", weights, "kernelDilation", "dilation"),
                                  WINDOW_ROW("flipKernel", "kernelTransform", "flip", weights.flip),
                                  TRANSFORM_ROWS("output", output, "stride", "stride")};
/* NOLINTEND(bugprone-macro-parentheses) */

static size_t entry_of(const abele_poplin_params *params, const row *r, size_t dim)
{
    const void *entry = (const char *)params + r->offset + dim * r->stride;
    return r->size == sizeof(bool)       ? *(const bool *)entry
           : r->size == sizeof(uint32_t) ? *(const uint32_t *)entry
                                         : *(const size_t *)entry;
}

static void set_entry(abele_poplin_params *params, const row *r, size_t dim, size_t value)
{
    void *entry = (char *)params + r->offset + dim * r->stride;
    if (r->size == sizeof(bool))
        *(bool *)entry = value;
    else if (r->size == sizeof(uint32_t))
        *(uint32_t *)entry = (uint32_t)value;
    else
        *(size_t *)entry = value;
}

/* ---- The table ---- */

#define LABEL "        %-27s"

static void print_list(FILE *file, const char *label, size_t count, const size_t *values)
{
    fprintf(file, LABEL "{", label);
    for (size_t i = 0; i < count; i++)
        fprintf(file, "%s%zu", i > 0 ? "," : "", values[i]);
    fputs("}\n", file);
}

char *abele_poplin_params_describe(const abele_poplin_params *params)
{
    if (!ab_poplin_has_rank(params))
        return NULL;
    size_t values[ABELE_MAX_FIELD_RANK], outputs[ABELE_MAX_FIELD_RANK];
    for (size_t dim = 0; dim < params->rank; dim++) {
        abele_window_extents extents;
        if (!abele_window_measure(&params->windows[dim], params->field[dim], params->kernel[dim], &extents))
            return NULL;
        outputs[dim] = extents.output;
    }
    ab_text text;
    FILE *file = ab_text_open(&text);
    fprintf(file, "\n  Params:\n" LABEL "%s\n" LABEL "%s\n" LABEL "%zu\n" LABEL "%zu\n", "inputType",
            abele_type_name(params->input_type), "outputType", abele_type_name(params->output_type),
            "batchSize", params->batch, "numConvGroups", params->groups);
    print_list(file, field_row.label, params->rank, params->field);
    print_list(file, kernel_row.label, params->rank, params->kernel);
    fprintf(file, LABEL "%zu\n" LABEL "%zu\n", "inputChannelsPerConvGroup", params->inputs,
            "outputChannelsPerConvGroup", params->outputs);
    for (size_t r = 0; r < AB_COUNT_OF(window_rows); r++) {
        for (size_t dim = 0; dim < params->rank; dim++)
            values[dim] = entry_of(params, &window_rows[r], dim);
        print_list(file, window_rows[r].label, params->rank, values);
    }
    print_list(file, "outputFieldShape", params->rank, outputs);
    return ab_text_close(&text);
}

/* ---- JSON ---- */

static bool read_size(const json_t *root, const char *key, size_t *size)
{
    const json_t *member = json_object_get(root, key);
    int64_t value = (int64_t)*size;
    const abele_option_rule rule = {key, ABELE_OPTION_INTEGER, NULL, 0, (double)ABELE_MAX_ELEMENTS};
    if (member && !ab_read_json_value(&rule, member, &value))
        return false;
    *size = (size_t)value;
    return true;
}

static bool read_type(const json_t *root, const char *key, abele_type *type)
{
    const json_t *member = json_object_get(root, key);
    int64_t value = *type;
    const abele_option_rule rule = {key, ABELE_OPTION_TYPE, "quarter|half|float", 0, 0};
    if (member && !ab_read_json_value(&rule, member, &value))
        return false;
    *type = (abele_type)value;
    return true;
}

/* A list that is left out keeps its `count` entries. */
static bool read_list(const json_t *root, const row *r, size_t count, abele_poplin_params *params)
{
    const json_t *list = json_object_get(r->parent ? json_object_get(root, r->parent) : root, r->key);
    if (list && !json_is_array(list))
        return ab_fail(ABELE_ERROR_OPTION, "%s must be a list", r->label);
    count = list ? json_array_size(list) : count;
    if (count != params->rank)
        return ab_fail(ABELE_ERROR_SHAPE, "%s lists %zu dimensions, but inputFieldShape has %zu", r->label,
                       count, params->rank);
    const abele_option_rule rule = {
        r->label, r->size == sizeof(bool) ? ABELE_OPTION_BOOLEAN : ABELE_OPTION_INTEGER, NULL, 0, UINT32_MAX};
    for (size_t dim = 0; list && dim < count; dim++) {
        int64_t value;
        if (!ab_read_json_value(&rule, json_array_get(list, dim), &value))
            return false;
        set_entry(params, r, dim, (size_t)value);
    }
    return true;
}

static bool read_object(const json_t *root, abele_poplin_params *params)
{
    const size_t old_rank = params->rank;
    const json_t *field = json_object_get(root, field_row.key);
    params->rank = field ? json_array_size(field) : old_rank;
    bool ok = ab_poplin_has_rank(params) && read_type(root, "dataType", &params->input_type) &&
              read_type(root, "dataType", &params->output_type) &&
              read_type(root, "inputType", &params->input_type) &&
              read_type(root, "outputType", &params->output_type) &&
              read_size(root, "batchSize", &params->batch) &&
              read_size(root, "numConvGroups", &params->groups) &&
              read_size(root, "inputChannelsPerConvGroup", &params->inputs) &&
              read_size(root, "outputChannelsPerConvGroup", &params->outputs) &&
              read_list(root, &field_row, old_rank, params) && read_list(root, &kernel_row, old_rank, params);
    for (size_t dim = 0; ok && dim < params->rank; dim++)
        params->windows[dim] = (abele_window){{.step = 1}, {.step = 1}, {.step = 1}};
    for (size_t r = 0; ok && r < AB_COUNT_OF(window_rows); r++)
        ok = read_list(root, &window_rows[r], params->rank, params);
    return ok;
}

bool abele_poplin_params_read(const char *json, abele_poplin_params *params)
{
    if (!ab_given(json) || !ab_poplin_has_rank(params))
        return false;
    json_t *root = ab_parse_json_object(json);
    abele_poplin_params read = *params;
    const bool ok = root && read_object(root, &read);
    json_decref(root);
    if (ok)
        *params = read;
    else
        ab_error_prefix("ConvParams");
    return ok;
}
