#include "check/faults.h"

#include <string.h>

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
    *set = 0;
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        const size_t length = strcspn(text, ", ");
        unsigned kind = 0;
        while (kind < AB_FAULT_KINDS && (strncmp(text, names[kind], length) != 0 || names[kind][length]))
            kind++;
        if (kind == AB_FAULT_KINDS)
            return false;
        *set |= 1U << kind;
        text += length;
    }
    return true;
}

ab_phrase ab_faults_phrase(void)
{
    ab_phrase all = ab_phrase_of("%s", names[0]);
    for (unsigned kind = 1; kind < AB_FAULT_KINDS; kind++)
        all = ab_phrase_of("%s, %s", all.text, names[kind]);
    return all;
}
