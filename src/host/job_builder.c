#include "host/job_builder.h"

/* Arrays of equal sizes in a row would fall into the same cache sets. */
enum { STAGGER = 5 * AB_CACHE_LINE };

int64_t ab_job_reserve(ab_job_builder *self, size_t first, size_t end, abele_type type)
{
    const size_t size = abele_type_size(type), offset = self->scratch_bytes;
    self->scratch_bytes =
        AB_MIN(offset + ab_round_up((end - first) * size, AB_CACHE_LINE) + STAGGER, AB_LARGEST_AREA);
    self->host->scratch.part_bytes = AB_MAX(self->host->scratch.part_bytes, self->scratch_bytes);
    return (int64_t)(offset / size) - (int64_t)first;
}

ab_location ab_job_locate(const ab_job_builder *self, const ab_block *block, abele_type type)
{
    const ptrdiff_t size = (ptrdiff_t)abele_type_size(type);
    if (block->variable >= AB_HELD_VARIABLE)
        return (ab_location){block->variable == AB_WORKSPACE_VARIABLE ? AB_IN_WORKSPACE : AB_IN_SCRATCH,
                             block->offset * size};
    const size_t contracted =
        self->fusion ? ab_fusion_find_contracted(self->fusion, block->variable) : AB_ABSENT;
    if (contracted != AB_ABSENT)
        return (ab_location){AB_IN_SCRATCH, (self->contracted[contracted] + block->offset) * size};
    return (ab_location){
        AB_IN_STORAGE,
        (ptrdiff_t)ab_storage_offset(&self->host->storage, (ab_element){block->variable, block->offset})};
}

void ab_job_access_block(ab_job_builder *self, const ab_block *block, abele_type type, bool is_write)
{
    if (ab_job_locate(self, block, type).area != AB_IN_STORAGE)
        return;
    double bytes = (double)abele_type_size(type);
    for (uint32_t d = 0; d < block->rank; d++)
        bytes *= block->axes[d].stride ? (double)block->axes[d].extent : 1;
    self->bytes += bytes;
    AB_PUSH(&self->accesses, (ab_job_access){ab_block_keep(block, &self->host->planning), is_write});
}

typedef struct stager {
    ab_job_builder *builder;
    abele_type type;
    int64_t base;
    bool is_scatter;
} stager;

static bool stage_block(void *context, const ab_block *block)
{
    const stager *self = context;
    ab_job_builder *builder = self->builder;
    ab_job_access_block(builder, block, self->type, self->is_scatter);

    const size_t size = abele_type_size(self->type);
    const ab_location stored = ab_job_locate(builder, &(ab_block){.variable = block->variable}, self->type),
                      staged = {AB_IN_SCRATCH, self->base * (ptrdiff_t)size};
    const ab_location to = self->is_scatter ? stored : staged, from = self->is_scatter ? staged : stored;
    ab_axis axes[AB_MAX_AXES];
    const ab_block source = self->is_scatter ? ab_block_turn_round(block, 0, axes) : *block;
    const ab_copy copy =
        ab_copy_plan(&builder->host->shapes, &source, size, (size_t)to.offset, (size_t)from.offset);

    AB_RESERVE(&builder->commands, builder->commands.count + 1);
    ab_command *last = &builder->commands.items[AB_MAX(builder->commands.count, 1) - 1];
    if (builder->commands.count && !last->routine && last->copies.shape == copy.shape &&
        last->to == to.area && last->from == from.area)
        last->copies.count++;
    else
        AB_PUSH(&builder->commands,
                (ab_command){.copies = {copy.shape, 1, NULL}, .to = to.area, .from = from.area});
    AB_PUSH(&builder->pairs, copy.pair);
    builder->cost_ns += ab_copy_cost(copy.shape);
    return true;
}

void ab_job_stage(ab_job_builder *self, const ab_kernel_member *member, const abele_region *region,
                  int64_t base, bool is_scatter)
{
    ab_kernel_region_select(
        region, &member->views[region->operand], stage_block,
        &(stager){self, member->step->operands[region->operand].view.type, base, is_scatter});
}

void ab_job_call(ab_job_builder *self, const ab_routine *routine, const ab_location *operands, size_t stage,
                 const abele_box *box)
{
    ab_host *host = self->host;
    host->kernel_scratch.part_bytes =
        AB_MAX(host->kernel_scratch.part_bytes, ab_routine_scratch_bytes(routine));
    AB_PUSH(
        &self->commands,
        (ab_command){routine,
                     .operands = AB_ARENA_COPY(&host->arena, operands, routine->planned.call.operand_count),
                     .stage = stage, .box = box ? AB_ARENA_COPY(&host->arena, box, 1) : NULL});
}

/* Takes the next job's input to follow the longest run of memory that this one reads. */
static void plan_traffic(const ab_job_builder *self, ab_kernel_job *job)
{
    size_t strips = 0, longest = 0;
    for (const ab_command *command = job->commands; command < job->commands + job->command_count; command++) {
        const ab_loop_slot *slot = command->routine ? command->routine->slot : NULL;
        if (!slot)
            continue;
        const abele_array *shape = command->routine->planned.arrays;
        const size_t columns = shape->shape[shape->rank - 1];
        strips +=
            slot->request.looks_ahead ? shape->count / columns * ab_divide_up(columns, AB_MAP_STRIP) : 0;
        job->streams |= slot->request.streamed != 0;
    }
    for (const ab_job_access *access = job->accesses; strips && access < job->accesses + job->access_count;
         access++) {
        const ab_block *block = &access->block;
        const abele_type type = self->host->executable->variables.items[block->variable].type;
        const size_t bytes = (size_t)ab_block_count(block) * abele_type_size(type);
        if (access->is_write || block->rank != 1 || block->axes->stride != 1 || bytes <= longest)
            continue;
        longest = bytes;
        job->next_input = (size_t)ab_job_locate(self, block, type).offset + bytes;
        job->bytes_per_strip = ab_round_up(bytes / strips, AB_CACHE_LINE);
    }
}

void ab_job_end(ab_job_builder *self)
{
    ab_host *host = self->host;
    const ab_copy_pair *pairs = AB_ARENA_COPY(&host->arena, self->pairs.items, self->pairs.count);
    for (ab_command *command = self->commands.items; command < self->commands.items + self->commands.count;
         command++)
        if (!command->routine) {
            command->copies.pairs = pairs;
            pairs += command->copies.count;
        }
    ab_kernel_job job = {self->commands.count, self->accesses.count,
                         AB_ARENA_COPY(&host->arena, self->commands.items, self->commands.count),
                         .accesses =
                             AB_ARENA_COPY(&host->planning, self->accesses.items, self->accesses.count)};
    plan_traffic(self, &job);
    if (job.command_count)
        AB_PUSH(&self->items, (ab_item){.kind = AB_ITEM_JOB,
                                        .cost_ns = (float)self->cost_ns,
                                        .bytes = (float)self->bytes,
                                        .step = self->step,
                                        .job = AB_ARENA_COPY(&host->arena, &job, 1)});
    self->commands.count = self->pairs.count = self->accesses.count = self->scratch_bytes = 0;
    self->cost_ns = self->bytes = 0;
}

void ab_job_builder_free(ab_job_builder *self)
{
    free(self->items.items);
    free(self->commands.items);
    free(self->pairs.items);
    free(self->accesses.items);
    free(self->contracted);
}
