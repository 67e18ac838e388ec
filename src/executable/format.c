#include "executable/format.h"

#include "executable/executable.h"

const ab_archive_format ab_executable_format = {"ABELEEXE", 2, "executable"};

const int ab_variable_kind_codes[] = {AB_VARIABLE_PLAIN, AB_VARIABLE_CONSTANT, AB_VARIABLE_REPLICA_INDEX,
                                      AB_VARIABLE_RANDOM_STATE, AB_VARIABLE_TEMPORARY};
const int ab_binding_codes[] = {AB_BIND_ANY, AB_BIND_SHARED, AB_BIND_PRIVATE};
const int ab_step_kind_codes[] = {
    AB_STEP_COPY,      AB_STEP_EXECUTE,     AB_STEP_KERNEL,       AB_STEP_WRITE_UNDEF, AB_STEP_SYNC,
    AB_STEP_SEQUENCE,  AB_STEP_REPEAT,      AB_STEP_WHILE,        AB_STEP_IF,          AB_STEP_SWITCH,
    AB_STEP_ABORT,     AB_STEP_CYCLE_STAMP, AB_STEP_COUNT_CYCLES, AB_STEP_RECEIVE,     AB_STEP_SEND,
    AB_STEP_LOAD_ROWS, AB_STEP_STORE_ROWS,  AB_STEP_CALL_HOST,    AB_STEP_PRINT,       AB_STEP_COLLECTIVE};

_Static_assert(AB_TARGET_PARAMETERS == 12, "a target with more parameters needs a new version of the file");
