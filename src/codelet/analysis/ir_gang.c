#include "codelet/analysis/ir_gang.h"

#include "codelet/gang.h"
#include "codelet/types/layout.h"

static void archive_gang(ab_archive *archive, ab_ir_gang *gang)
{
    ab_archive_string(archive, &gang->symbol);
    AB_ARCHIVE(archive, gang->width, AB_MAX_LANES);
    AB_ARCHIVE(archive, gang->fields_are_disjoint, 1);
    AB_ARCHIVE_ARRAY(archive, gang->parameters.items, gang->parameters.count);
    for (size_t i = 0; i < gang->parameters.count; i++) {
        ab_ir_parameter *parameter = &gang->parameters.items[i];
        AB_ARCHIVE(archive, parameter->granule, sizeof(uint64_t));
        AB_ARCHIVE(archive, parameter->is_single, 1);
        AB_ARCHIVE(archive, parameter->has_typical, 1);
        ab_archive_signed(archive, &parameter->typical);
    }
    if (ab_archive_number(archive, gang->refusal != NULL, 1))
        ab_archive_string(archive, &gang->refusal);
    AB_ARCHIVE_ARRAY(archive, gang->changed_state.items, gang->changed_state.count);
    for (size_t i = 0; i < gang->changed_state.count; i++)
        AB_ARCHIVE(archive, gang->changed_state.items[i], AB_MAX_FIELDS);
    AB_ARCHIVE(archive, gang->plain_cycles, UINT64_MAX);
    AB_ARCHIVE(archive, gang->gang_cycles, UINT64_MAX);
    AB_ARCHIVE(archive, gang->gathers, 1);
}

void ab_ir_gangs_archive(ab_archive *archive, ab_ir_gangs *gangs)
{
    AB_ARCHIVE_ARRAY(archive, gangs->items, gangs->count);
    for (size_t i = 0; i < gangs->count; i++)
        archive_gang(archive, &gangs->items[i]);
}
