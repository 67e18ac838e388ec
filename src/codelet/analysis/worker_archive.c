/* An ab_worker_code on its way from abele-ir, and in the cache. */
#include "codelet/worker_code.h"

static void archive_site(ab_archive *archive, ab_cost_site *site)
{
    AB_ARCHIVE(archive, site->ticks, UINT32_MAX);
    AB_ARCHIVE_ARRAY(archive, site->shares.items, site->shares.count);
    for (size_t i = 0; i < site->shares.count; i++) {
        AB_ARCHIVE(archive, site->shares.items[i].line, UINT32_MAX);
        AB_ARCHIVE(archive, site->shares.items[i].weight, UINT32_MAX);
    }
}

static void archive_function(ab_archive *archive, ab_outline_function *function)
{
    AB_ARCHIVE(archive, function->slot_count, UINT32_MAX);
    AB_ARCHIVE_ARRAY(archive, function->instructions.items, function->instructions.count);
    for (size_t i = 0; i < function->instructions.count; i++) {
        ab_outline_instruction *instruction = &function->instructions.items[i];
        AB_ARCHIVE(archive, instruction->kind, AB_OUTLINE_RETURN);
        AB_ARCHIVE(archive, instruction->bits, 64);
        AB_ARCHIVE(archive, instruction->to, UINT32_MAX);
        AB_ARCHIVE(archive, instruction->a, UINT32_MAX);
        AB_ARCHIVE(archive, instruction->b, UINT32_MAX);
        AB_ARCHIVE(archive, instruction->c, UINT32_MAX);
        AB_ARCHIVE(archive, instruction->number, UINT64_MAX);
    }
}

void ab_worker_code_archive(ab_archive *archive, ab_worker_code *code)
{
    AB_ARCHIVE_ARRAY(archive, code->lines.items, code->lines.count);
    for (size_t i = 0; i < code->lines.count; i++) {
        ab_archive_string(archive, &code->lines.items[i].file);
        AB_ARCHIVE(archive, code->lines.items[i].number, UINT32_MAX);
    }
    AB_ARCHIVE_ARRAY(archive, code->sites.items, code->sites.count);
    for (size_t i = 0; i < code->sites.count; i++)
        archive_site(archive, &code->sites.items[i]);
    AB_ARCHIVE_ARRAY(archive, code->functions.items, code->functions.count);
    for (size_t i = 0; i < code->functions.count; i++)
        archive_function(archive, &code->functions.items[i]);
    AB_ARCHIVE_ARRAY(archive, code->types.items, code->types.count);
    for (size_t i = 0; i < code->types.count; i++) {
        AB_ARCHIVE(archive, code->types.items[i].function, SIZE_MAX);
        AB_ARCHIVE(archive, code->types.items[i].code_bytes, UINT64_MAX);
        for (size_t lack = 0; lack < AB_LACK_KINDS; lack++)
            AB_ARCHIVE(archive, code->types.items[i].lacks[lack], SIZE_MAX);
    }
}
