/* See recipe.h. */
#include "ops/layer/recipe.h"

#include "base/table.h"
#include "ops/layer/depthwise.h"

#include <pthread.h>
#include <string.h>
#include <xxhash.h>

/* Beyond so many, the recipes that are not in use are forgotten. */
enum { MOST_RECIPES = 1024, SHELF_PLACES = 128 };

static struct {
    pthread_mutex_t lock;
    pthread_key_t shelves;
    ab_table numbers; /* by sizes */
    AB_ARRAY(ab_layer_recipe *) recipes;
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Making ---- */

const ab_method *ab_layer_recipe_find(const ab_layer_recipe *self, const ab_dnn_problem *problem,
                                      size_t phase_number)
{
    for (const ab_method *method = self->methods.items; method < self->methods.items + self->methods.count;
         method++)
        if (method->phase_number == phase_number && memcmp(&method->problem, problem, sizeof *problem) == 0)
            return method;
    return NULL;
}

/* Bands nearly always want the same format, and then share a part. */
static size_t offset_for(ab_layer_recipe *self, const ab_layer_phase *phase, size_t number,
                         const ab_packing *packing)
{
    size_t end = 0;
    for (const ab_packed_part *part = self->parts.items; part < self->parts.items + self->parts.count;
         part++) {
        if (part->phase.problem.outs != phase->problem.outs)
            continue;
        if (part->phase_number == number && memcmp(&part->packing, packing, sizeof *packing) == 0)
            return part->offset;
        end = part->offset + ab_round_up(part->packing.floats, AB_CACHE_LINE / sizeof(float));
    }
    AB_PUSH(&self->parts, (ab_packed_part){number, *phase, *packing, end});
    self->chunk_floats =
        AB_MAX(self->chunk_floats, end + ab_round_up(packing->floats, AB_CACHE_LINE / sizeof(float)));
    return end;
}

/* The library is as fast, unless halves or the outputs of phases would have to be copied for it. */
static bool suits_own_loops(const ab_layer_recipe *self)
{
    const size_t *filter = self->sizes.shapes[AB_WEIGHTS];
    return filter[AB_IMAGE] == 1 && filter[AB_CHANNEL] == 1 && filter[AB_GROUP] >= AB_FEWEST_GROUPS &&
           ab_field_places(filter) <= AB_MOST_DEPTHWISE_TAPS &&
           (self->phase_count > 1 || (self->sizes.is_half && ab_best_depthwise_loops()->takes_halves));
}

static ab_packing groups_last(const ab_dnn_problem *problem)
{
    ab_packing packing = {problem->groups, {1, 1, 1, 1, 1, 1}, .strides[AB_GROUP] = 1};
    for (size_t d = AB_MOST_FIELDS; d-- > 0; packing.floats *= problem->axes[d].taps)
        packing.strides[AB_FIELD + d] = (ptrdiff_t)packing.floats;
    return packing;
}

static bool add_methods(ab_layer_recipe *self, const abele_box *cell)
{
    for (size_t number = 0; number < self->phase_count; number++) {
        const ab_layer_phase phase = ab_phase_of(&self->sizes, cell, number);
        self->has_zeros |= !phase.has_taps;
        if (!phase.has_outputs || !phase.has_taps || ab_layer_recipe_find(self, &phase.problem, number))
            continue;
        const bool is_depthwise = suits_own_loops(self);
        ab_packing packing = groups_last(&phase.problem);
        ab_dnn_code *code = is_depthwise ? NULL : ab_dnn_compile(&phase.problem, &packing);
        if (!is_depthwise && !code)
            return false;
        const size_t offset = offset_for(self, &phase, number, &packing);
        AB_PUSH(&self->methods, (ab_method){phase.problem, number, code, offset});
    }
    return true;
}

static void destroy(ab_layer_recipe *self)
{
    for (size_t m = 0; m < self->methods.count; m++)
        if (self->methods.items[m].code)
            ab_dnn_code_destroy(self->methods.items[m].code);
    free(self->methods.items);
    free(self->parts.items);
    free(self);
}

static size_t last_corner(const abele_space *cells, size_t dim)
{
    return (cells->extents[dim] - 1) / cells->grains[dim] * cells->grains[dim];
}

static ab_layer_recipe *create(const ab_layer_sizes *sizes)
{
    ab_layer_recipe *self = AB_NEW(ab_layer_recipe, 1);
    *self = (ab_layer_recipe){*sizes, ab_cells_of(sizes), (size_t)ab_phase_count(sizes), .chunk_floats = 1};
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        self->has_zeros |=
            (size_t)(sizes->slides[d].end - sizes->slides[d].begin) < sizes->shapes[AB_OUTPUT][AB_FIELD + d];
    /* Along the images and the outputs, only the last cell can differ from the first. */
    const abele_space *cells = &self->cells;
    for (size_t corner = 0; corner < 4; corner++)
        for (size_t row = 0; row < cells->extents[AB_CELL_ROWS]; row += cells->grains[AB_CELL_ROWS]) {
            const size_t begin[] = {corner / 2 * last_corner(cells, AB_CELL_IMAGES), row,
                                    corner % 2 * last_corner(cells, AB_CELL_OUTS)};
            const abele_box cell = ab_cell_at(cells, begin);
            if (!add_methods(self, &cell)) {
                destroy(self);
                return NULL;
            }
        }
    return self;
}

/* ---- Sharing ---- */

static void take_lock(void)
{
    pthread_mutex_lock(&known.lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&known.lock);
}

static void remember(ab_layer_recipe *recipe)
{
    *ab_table_slot(&known.numbers, &recipe->sizes, sizeof recipe->sizes) = known.recipes.count;
    AB_PUSH(&known.recipes, recipe);
}

static void forget_unused(void)
{
    const size_t count = known.recipes.count;
    ab_table_free(&known.numbers);
    known.numbers = (ab_table){0};
    known.recipes.count = 0;
    for (size_t r = 0; r < count; r++)
        (known.recipes.items[r]->users ? remember : destroy)(known.recipes.items[r]);
}

/* The recipes that a thread has used lately, which it finds without the lock. It is a user of each. */
typedef struct shelf {
    ab_layer_recipe *recipes[SHELF_PLACES];
} shelf;

static void put_back(ab_layer_recipe *recipe)
{
    if (recipe)
        recipe->users--;
}

static void clear_shelf(void *own)
{
    take_lock();
    for (size_t r = 0; r < SHELF_PLACES; r++)
        put_back(((shelf *)own)->recipes[r]);
    drop_lock();
    free(own);
}

/* A fork waits for the lock, which also keeps it out of the locks that oneDNN holds while it makes code. */
static void create_shelves(void)
{
    if (pthread_key_create(&known.shelves, clear_shelf) != 0 ||
        pthread_atfork(take_lock, drop_lock, drop_lock) != 0)
        abort(); /* as for any bookkeeping that runs out of memory */
}

static ab_layer_recipe **place_on_shelf(const ab_layer_sizes *sizes)
{
    static pthread_once_t created = PTHREAD_ONCE_INIT;
    pthread_once(&created, create_shelves);
    shelf *own = pthread_getspecific(known.shelves);
    if (!own) {
        own = AB_NEW(shelf, 1);
        pthread_setspecific(known.shelves, own);
    }
    return &own->recipes[XXH3_64bits(sizes, sizeof *sizes) % SHELF_PLACES];
}

const ab_layer_recipe *ab_layer_recipe_for(const ab_layer_sizes *sizes)
{
    ab_layer_recipe **place = place_on_shelf(sizes);
    if (*place && memcmp(&(*place)->sizes, sizes, sizeof *sizes) == 0)
        return *place;
    take_lock();
    put_back(*place);
    const size_t number = ab_table_get(&known.numbers, sizes, sizeof *sizes);
    *place = number == AB_ABSENT ? create(sizes) : known.recipes.items[number];
    if (*place && number == AB_ABSENT) {
        if (known.recipes.count >= MOST_RECIPES)
            forget_unused();
        remember(*place);
    }
    if (*place)
        (*place)->users++;
    drop_lock();
    return *place;
}

/* ---- Packing ---- */

/* A dimension that has blocks becomes two, and what is left of it beyond the last whole block goes apart. */
typedef struct blocked_copy {
    size_t extents[AB_MOST_STRIDES];
    ab_strided to, from;
} blocked_copy;

static void pack_from(const ab_packing *packing, blocked_copy copy, size_t dim)
{
    if (dim == AB_FIELD) {
        ab_transfer(AB_MOST_STRIDES, copy.extents, &copy.to, &copy.from);
        return;
    }
    const size_t block = packing->blocks[dim], extent = copy.extents[dim], inner = AB_LAYER_RANK + dim;
    copy.to.strides[inner] = packing->inner_strides[dim];
    copy.from.strides[inner] = copy.from.strides[dim];
    copy.from.strides[dim] *= (ptrdiff_t)block;
    copy.extents[dim] = extent / block;
    copy.extents[inner] = block;
    pack_from(packing, copy, dim + 1);
    if (extent % block == 0)
        return;
    ab_strided_skip(&copy.to, dim, (ptrdiff_t)(extent / block));
    ab_strided_skip(&copy.from, dim, (ptrdiff_t)(extent / block));
    copy.extents[dim] = 1;
    copy.extents[inner] = extent % block;
    pack_from(packing, copy, dim + 1);
}

static void pack_part(const ab_packed_part *part, const ab_strided *weights, float *packed)
{
    const ab_dnn_problem *problem = &part->phase.problem;
    blocked_copy copy = {
        {problem->outs, problem->groups, problem->ins}, {(char *)packed, ABELE_FLOAT, {0}}, *weights};
    memcpy(copy.to.strides, part->packing.strides, sizeof part->packing.strides);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        copy.extents[AB_FIELD + d] = problem->axes[d].taps;
        ab_strided_skip(&copy.from, AB_FIELD + d, part->phase.axes[d].first_tap);
        copy.from.strides[AB_FIELD + d] *= part->phase.axes[d].tap_step;
    }
    if (problem->outs * problem->groups * problem->ins * ab_field_places(copy.extents) < part->packing.floats)
        memset(packed, 0, part->packing.floats * sizeof *packed);
    pack_from(&part->packing, copy, 0);
}

void ab_layer_recipe_pack(const ab_layer_recipe *self, const ab_strided *weights, size_t first, float *packed)
{
    const size_t outs = AB_MIN(self->cells.grains[AB_CELL_OUTS], self->cells.extents[AB_CELL_OUTS] - first);
    ab_strided chunk = *weights;
    ab_strided_skip(&chunk, AB_IMAGE, (ptrdiff_t)first);
    for (const ab_packed_part *part = self->parts.items; part < self->parts.items + self->parts.count; part++)
        if (part->phase.problem.outs == outs)
            pack_part(part, &chunk, packed + part->offset);
}
