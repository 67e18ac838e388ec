#include "cluster/local.h"

#include "base/pages.h"
#include "base/table.h"
#include "executable/tree.h"

typedef struct clipping {
    size_t member;
    ab_block_sink kept;
} clipping;

static void keep_own(void *context, const ab_block *piece, size_t member)
{
    clipping *self = context;
    if (member == self->member)
        ab_block_collect(&self->kept, piece);
}

/* The blocks keep their places, which then number the values but no longer cover a view. */
static void add_initialiser(ab_local *local, ab_initialiser initialiser)
{
    abele_executable *own = &local->executable;
    clipping self = {local->member, {.arena = &own->arena}};
    for (size_t b = 0; b < initialiser.view.block_count; b++) {
        const ab_block *block = &initialiser.view.blocks[b];
        if (ab_is_everywhere(&own->variables.items[block->variable]))
            AB_PUSH(&self.kept.blocks, *block);
        else
            ab_owners_divide(local->owners, block, keep_own, &self);
    }
    initialiser.view.block_count = self.kept.blocks.count;
    initialiser.view.blocks = AB_ARENA_COPY(&own->arena, self.kept.blocks.items, self.kept.blocks.count);
    if (self.kept.blocks.count)
        AB_PUSH(&own->initialisers, initialiser);
    free(self.kept.blocks.items);
}

static uint32_t add_box(abele_executable *own, const char *name)
{
    return ab_variable_add(own,
                           (ab_variable){.name = name, .kind = AB_VARIABLE_TEMPORARY, .type = ABELE_UINT8});
}

void ab_local_init(ab_local *local, const ab_owners *owners, size_t member, size_t replicas)
{
    const abele_executable *whole = owners->executable;
    *local =
        (ab_local){{.target = whole->target, .replica_count = replicas, .random_state = whole->random_state},
                   .owners = owners,
                   .member = member};
    abele_executable *own = &local->executable;
    own->target.values[ABELE_TARGET_IPUS] =
        whole->target.values[ABELE_TARGET_IPUS] / whole->replica_count * replicas;
    own->target.values[ABELE_TARGET_TILES] = ab_executable_tiles(whole) * replicas;
    own->vertex_types = whole->vertex_types;
    for (size_t v = 0; v < whole->variables.count; v++)
        AB_PUSH(&own->variables, whole->variables.items[v]);
    local->outbox = add_box(own, "messages to other ranks");
    local->inbox = add_box(own, "messages from other ranks");
    for (size_t i = 0; i < whole->initialisers.count; i++)
        add_initialiser(local, whole->initialisers.items[i]);
}

void ab_local_free(ab_local *local)
{
    abele_executable *own = &local->executable;
    free(own->variables.items);
    free(own->initialisers.items);
    free(own->sets.items);
    free(own->steps.items);
    free(local->origins.items);
    ab_arena_free(&own->arena);
}

/* ---- Steps ---- */

static size_t made_from(ab_local *local, const ab_step *origin, size_t step)
{
    AB_PUSH(&local->origins, (size_t)(origin - local->owners->executable->steps.items));
    return step;
}

static size_t add_step(ab_local *local, const ab_step *origin, ab_step step)
{
    step.name = origin->name;
    return made_from(local, origin, ab_step_add(&local->executable, step));
}

size_t ab_local_add_copy(ab_local *local, const ab_step *origin, abele_type type, const ab_move *moves,
                         size_t count)
{
    return made_from(local, origin, ab_step_add_copy(&local->executable, origin->name, type, count, moves));
}

size_t ab_local_add_set(ab_local *local, const ab_step *origin, const ab_vertex *vertices, size_t count)
{
    abele_executable *own = &local->executable;
    AB_PUSH(&own->sets, (ab_compute_set){local->owners->executable->sets.items[origin->index].name, count,
                                         AB_ARENA_COPY(&own->arena, vertices, count)});
    return add_step(local, origin,
                    (ab_step){.kind = AB_STEP_EXECUTE, .index = (uint32_t)own->sets.count - 1});
}

size_t ab_local_add_kernel(ab_local *local, const ab_step *origin, const ab_kernel_step *kernel)
{
    return add_step(local, origin, (ab_step){.kind = AB_STEP_KERNEL, .kernel = kernel});
}

/* ---- Pages ---- */

/* Bytes [begin, end) of a replica's storage, of which this rank owns `owned`. */
typedef struct extent {
    size_t begin, end, owned;
} extent;

static bool is_dense(extent bytes)
{
    return bytes.owned >= (bytes.end - bytes.begin) / 8 * 7;
}

/* `*next` is the first of the owners' regions that may be the variable's. */
static extent own_extent(const ab_local *local, const ab_storage *storage, size_t v, size_t *next)
{
    const ab_owners *owners = local->owners;
    const ab_variable *variable = &owners->executable->variables.items[v];
    size_t begin = 0, end = owners->sole[v] == local->member ? variable->count : 0, owned = end;
    for (; *next < owners->regions.count && owners->regions.items[*next].block.variable == v; ++*next) {
        const ab_region *region = &owners->regions.items[*next];
        if (region->owner != local->member)
            continue;
        int64_t lowest, highest;
        ab_block_bounds(&region->block, &lowest, &highest);
        begin = owned ? AB_MIN(begin, (size_t)lowest) : (size_t)lowest;
        end = AB_MAX(end, (size_t)highest + 1);
        owned += (size_t)ab_block_count(&region->block);
    }
    return (extent){ab_storage_offset(storage, (ab_element){(uint32_t)v, (int64_t)begin}),
                    ab_storage_offset(storage, (ab_element){(uint32_t)v, (int64_t)end}),
                    owned * abele_type_size(variable->type)};
}

static void advise(const ab_storage *storage, extent bytes)
{
    for (size_t replica = 0; replica < storage->executable->replica_count; replica++)
        ab_pages_prefer_huge(ab_storage_replica(storage, replica) + bytes.begin, bytes.end - bytes.begin);
}

bool ab_local_commit(const ab_local *local, const ab_storage *storage)
{
    extent run = {0};
    size_t owned = 0;
    for (size_t v = 0, next = 0; v < local->owners->executable->variables.count; v++) {
        const extent own = own_extent(local, storage, v, &next);
        owned += own.owned;
        if (!own.owned || !is_dense(own))
            continue;
        /* Neighbouring variables are joined across gaps that are small beside each of them. */
        if (is_dense((extent){run.end, own.end, own.owned + AB_CACHE_LINE})) {
            run.end = own.end;
        } else {
            advise(storage, run);
            run = own;
        }
    }
    advise(storage, run);
    return ab_pages_commit(storage->pages, owned * storage->executable->replica_count,
                           "this rank's part of the graph's data");
}
