#include "check/faults.h"

#include "base/option.h"

static const char *const names[AB_FAULT_KINDS] = {[AB_FAULT_OUT_OF_BOUNDS] = "out-of-bounds",
                                                  [AB_FAULT_INPUT_WRITE] = "input-write",
                                                  [AB_FAULT_UNINITIALISED] = "uninitialised",
                                                  [AB_FAULT_DISCARDED] = "discarded",
                                                  [AB_FAULT_UNWRITTEN_OUTPUT] = "unwritten-output",
                                                  [AB_FAULT_UNDEFINED_DELIVERY] = "undefined-delivery",
                                                  [AB_FAULT_VERTEX_RACE] = "vertex-race",
                                                  [AB_FAULT_WORKER_RACE] = "worker-race",
                                                  [AB_FAULT_WORKER_READ] = "worker-read",
                                                  [AB_FAULT_SUBWORD_RACE] = "subword-race",
                                                  [AB_FAULT_NON_FINITE] = "non-finite"};

const char *ab_fault_name(ab_fault kind)
{
    return names[kind];
}

bool ab_faults_parse(const char *text, unsigned *set)
{
    return ab_option_word_set(text, AB_FAULT_KINDS, names, set);
}

ab_phrase ab_faults_phrase(void)
{
    ab_phrase all = ab_phrase_of("%s", names[0]);
    for (unsigned kind = 1; kind < AB_FAULT_KINDS; kind++)
        all = ab_phrase_of("%s, %s", all.text, names[kind]);
    return all;
}
