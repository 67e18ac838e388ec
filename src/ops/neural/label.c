/* See label.h. */
#include "ops/neural/label.h"

bool ab_labels_check(const char *what, const abele_tensor *scores, const abele_tensor *labels)
{
    if (!ab_given(scores) || !ab_given(labels))
        return false;
    const size_t rank = abele_tensor_rank(scores);
    const size_t classes = rank > 0 ? abele_tensor_shape(scores)[rank - 1] : 0;
    if (!ab_is_arithmetic(abele_tensor_type(scores)) || !ab_is_word(abele_tensor_type(labels)))
        return ab_fail(ABELE_ERROR_TYPE,
                       "%s of %s against %s: scores must be numbers, and labels int or unsigned int", what,
                       ab_operand_phrase(scores).text, ab_operand_phrase(labels).text);
    if (classes == 0 || classes > ABELE_NO_LABEL ||
        abele_tensor_count(labels) != abele_tensor_count(scores) / classes)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "%s of %s against %s: there must be one label for each row, and from 1 to 2^32 - 1 "
                       "scores in a row",
                       what, ab_operand_phrase(scores).text, ab_operand_phrase(labels).text);
    return true;
}

bool ab_label_read(const abele_array *labels, size_t row, size_t classes, bool allows_any, uint32_t *label)
{
    *label = ((const uint32_t *)labels->data)[row];
    return allows_any || *label < classes || *label == ABELE_NO_LABEL ||
           ab_fail(ABELE_ERROR_RUNTIME, "row %zu has the label %lld, but its %zu classes are numbered from 0",
                   row, labels->type == ABELE_INT32 ? (long long)(int32_t)*label : (long long)*label,
                   classes);
}
