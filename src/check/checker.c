#include "check/checker.h"

#include "executable/footprint.h"

void ab_checker_seek_non_finite_again(ab_checker *checker)
{
    checker->seeks_non_finite =
        checker->options.seeks_non_finite && ab_checker_seeks(checker, AB_FAULT_NON_FINITE);
}

bool ab_checker_conclude(ab_checker *checker)
{
    for (size_t w = 0; w < checker->watch_count; w++)
        ab_tally_take(&checker->findings, &checker->watches[w].findings);
    ab_checker_seek_non_finite_again(checker);
    return ab_tally_report(&checker->findings);
}

bool ab_type_is_watched(const ab_checker *checker, const ab_vertex_type *type)
{
    return type->module && !type->keeps_pointers && !(type->traits & AB_TRAIT_WAITS) &&
           !(checker->options.threaded_workers && type->traits & AB_TRAIT_MULTI);
}

bool ab_watch_starts_empty(const ab_watch *watch, const ab_boxed_field *boxed)
{
    return ab_field_use(watch->box.type, watch->vertex, (size_t)(boxed - watch->box.fields.items)) ==
               AB_USE_OUTPUT &&
           ab_checker_seeks(watch->checker, AB_FAULT_UNWRITTEN_OUTPUT);
}

bool ab_watch_seeks_among_workers(const ab_watch *watch, ab_fault kind)
{
    return watch->box.type->traits & AB_TRAIT_MULTI && ab_checker_seeks(watch->checker, kind);
}

size_t ab_watch_contested_word(const ab_watch *watch, const ab_boxed_field *boxed)
{
    const size_t word = watch->checker->executable->target.values[ABELE_TARGET_ATOMIC_STORE_BYTES];
    return ab_watch_seeks_among_workers(watch, AB_FAULT_SUBWORD_RACE) && boxed->element_bytes < word ? word
                                                                                                     : 0;
}
