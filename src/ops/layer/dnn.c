/* oneDNN is opened when it is first needed, so other programs neither wait for it nor get its OpenMP runtime.
 * It takes its number of threads from that runtime's setting for the calling thread, which is therefore 1 for
 * the length of each call. */
#include "ops/layer/dnn.h"

#include "base/process.h"

#include <dlfcn.h>
#include <dnnl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define QUOTED(text) #text
#define LIBRARY_FILE(major) "libdnnl.so." QUOTED(major)

/* clang-format off */
#define EACH_FUNCTION(X)                                                                                     \
    X(engine_create) X(stream_create) X(stream_destroy) X(sgemm)                                             \
    X(memory_desc_init_by_tag) X(memory_desc_get_size)                                                       \
    X(memory_create) X(memory_destroy) X(memory_set_data_handle)                                             \
    X(primitive_attr_create) X(primitive_attr_set_scratchpad_mode) X(primitive_attr_set_fpmath_mode)         \
    X(dilated_convolution_forward_desc_init)                                                                 \
    X(primitive_desc_create) X(primitive_desc_query_md) X(primitive_desc_destroy)                            \
    X(primitive_create) X(primitive_execute) X(primitive_destroy)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(dnnl_##name) *name; /* NOLINT(bugprone-macro-parentheses): a member */
    EACH_FUNCTION(DECLARE)
    int (*get_threads)(void); /* NULL for a build without OpenMP */
    void (*set_threads)(int);
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attributes;
    pthread_key_t rooms;
    bool is_open;
    ab_phrase fault;
} library;

/* ---- What each thread keeps ---- */

typedef struct buffer {
    void *data;
    size_t bytes;
} buffer;

enum { SCRATCHPAD = AB_LAYER_OPERANDS, ARGUMENT_COUNT };

/* The library's objects for the arguments of some code. Making them takes as long as a small cell. */
typedef struct binding {
    size_t serial; /* of that code, or 0 */
    dnnl_exec_arg_t arguments[ARGUMENT_COUNT];
} binding;

enum { BINDINGS = 512 };

static void unbind(binding *self)
{
    for (size_t a = 0; a < ARGUMENT_COUNT; a++)
        library.memory_destroy(self->arguments[a].memory);
    *self = (binding){0};
}

typedef struct room {
    dnnl_stream_t stream;
    buffer scratchpad, weights;
    binding bindings[BINDINGS]; /* by serial number */
} room;

static void free_room(void *context)
{
    room *own = context;
    for (size_t b = 0; b < BINDINGS; b++)
        unbind(&own->bindings[b]);
    library.stream_destroy(own->stream);
    free(own->scratchpad.data);
    free(own->weights.data);
    free(own);
}

static room *own_room(void)
{
    room *own = pthread_getspecific(library.rooms);
    if (!own) {
        own = AB_NEW(room, 1);
        library.stream_create(&own->stream, library.engine, dnnl_stream_default_flags);
        pthread_setspecific(library.rooms, own);
    }
    return own;
}

static void *grown(buffer *self, size_t bytes)
{
    if (bytes > self->bytes) {
        free(self->data);
        *self = (buffer){ab_alloc_aligned(bytes), bytes};
    }
    return self->data;
}

/* ---- Opening and calling ---- */

/* The library calls some of its own functions by name, and would get those of another build that the program
 * has. */
static bool must_keep_to_itself(void)
{
    return dlsym(RTLD_DEFAULT, "dnnl_version") &&
           !dlopen(LIBRARY_FILE(DNNL_VERSION_MAJOR), RTLD_LAZY | RTLD_NOLOAD);
}

/* Unless it keeps to itself, the library uses the program's OpenMP runtime if there is one. */
static void *openmp_function(void *handle, bool keeps_to_itself, const char *name)
{
    void *found = keeps_to_itself ? NULL : dlsym(RTLD_DEFAULT, name);
    return found ? found : dlsym(handle, name);
}

static void open_library(void)
{
    /* With OMP_PROC_BIND, a runtime that is loaded pins the thread that loads it. */
    cpu_set_t cpus;
    const bool knows_cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0,
               keeps_to_itself = must_keep_to_itself();
    void *handle =
        dlopen(LIBRARY_FILE(DNNL_VERSION_MAJOR), RTLD_LAZY | (keeps_to_itself ? RTLD_DEEPBIND : 0));
    if (knows_cpus)
        sched_setaffinity(0, sizeof cpus, &cpus);
    bool is_whole = handle;
#define FIND(name) is_whole = is_whole && (*(void **)&library.name = dlsym(handle, "dnnl_" #name)) != NULL;
    EACH_FUNCTION(FIND)
    if (!is_whole) {
        library.fault = ab_phrase_of("%s", dlerror());
        return;
    }
    *(void **)&library.get_threads = openmp_function(handle, keeps_to_itself, "omp_get_max_threads");
    *(void **)&library.set_threads = openmp_function(handle, keeps_to_itself, "omp_set_num_threads");
    library.fault = ab_phrase_of("it does not start");
    /* The environment or the program may have let it compute in narrower types by default. */
    library.is_open =
        library.engine_create(&library.engine, dnnl_cpu, 0) == dnnl_success &&
        library.primitive_attr_create(&library.attributes) == dnnl_success &&
        library.primitive_attr_set_scratchpad_mode(library.attributes, dnnl_scratchpad_mode_user) ==
            dnnl_success &&
        library.primitive_attr_set_fpmath_mode(library.attributes, dnnl_fpmath_mode_strict) == dnnl_success &&
        pthread_key_create(&library.rooms, free_room) == 0;
}

/* Returns the thread's OpenMP setting, to be given to `leave`, or 0 if it fails. */
static int enter(void)
{
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    ab_process_enter_library();
    pthread_once(&opened, open_library);
    if (!library.is_open) {
        ab_process_leave_library();
        abele_error_raise(ABELE_ERROR_LINK, "products and convolutions need oneDNN %d; install it (%s)",
                          DNNL_VERSION_MAJOR, library.fault.text);
        return 0;
    }
    const int threads = library.get_threads ? library.get_threads() : 1;
    if (threads > 1)
        library.set_threads(1);
    return threads;
}

static bool leave(int threads, dnnl_status_t status)
{
    if (threads > 1)
        library.set_threads(threads);
    ab_process_leave_library();
    return status == dnnl_success ||
           ab_fail(status == dnnl_out_of_memory ? ABELE_ERROR_MEMORY : ABELE_ERROR_RUNTIME,
                   "oneDNN failed with status %d", (int)status);
}

float *ab_dnn_room_for_weights(size_t floats)
{
    const int threads = enter();
    return threads && leave(threads, dnnl_success) ? grown(&own_room()->weights, floats * sizeof(float))
                                                   : NULL;
}

/* ---- Products ---- */

static bool is_by_rows(ab_matrix matrix, size_t columns)
{
    return matrix.column_stride == 1 && matrix.row_stride >= columns;
}

bool ab_dnn_multiply(const ab_product *p)
{
    const bool a_by_rows = is_by_rows(p->a, p->depth), b_by_rows = is_by_rows(p->b, p->columns);
    const size_t a_pitch = a_by_rows ? p->a.row_stride : AB_MAX(p->a.column_stride, p->rows),
                 b_pitch = b_by_rows ? p->b.row_stride : AB_MAX(p->b.column_stride, p->depth);
    const int threads = enter();
    return threads &&
           leave(threads,
                 library.sgemm(a_by_rows ? 'N' : 'T', b_by_rows ? 'N' : 'T', (dnnl_dim_t)p->rows,
                               (dnnl_dim_t)p->columns, (dnnl_dim_t)p->depth, (float)p->scale, p->a.data,
                               (dnnl_dim_t)a_pitch, p->b.data, (dnnl_dim_t)b_pitch, p->accumulate, p->c.data,
                               (dnnl_dim_t)AB_MAX(p->c.row_stride, p->columns)));
}

/* ---- Convolutions ---- */

static const struct {
    int number;
    dnnl_query_t query;
} arguments[ARGUMENT_COUNT] = {[AB_OUTPUT] = {DNNL_ARG_DST, dnnl_query_dst_md},
                               [AB_INPUT] = {DNNL_ARG_SRC, dnnl_query_src_md},
                               [AB_WEIGHTS] = {DNNL_ARG_WEIGHTS, dnnl_query_weights_md},
                               [SCRATCHPAD] = {DNNL_ARG_SCRATCHPAD, dnnl_query_scratchpad_md}};

struct ab_dnn_code {
    dnnl_primitive_t primitive;
    dnnl_memory_desc_t memories[ARGUMENT_COUNT];
    size_t scratchpad_bytes, serial;
};

static dnnl_status_t describe(const ab_dnn_problem *p, dnnl_convolution_desc_t *description)
{
    const size_t grouped = p->groups > 1;
    dnnl_dims_t input = {(dnnl_dim_t)p->images, (dnnl_dim_t)(p->groups * p->ins)},
                output = {(dnnl_dim_t)p->images, (dnnl_dim_t)(p->groups * p->outs)},
                weights = {(dnnl_dim_t)p->groups}, strides, gaps, lower, upper;
    weights[grouped] = (dnnl_dim_t)p->outs;
    weights[grouped + 1] = (dnnl_dim_t)p->ins;
    for (size_t d = 0; d < p->rank; d++) {
        const struct ab_dnn_axis *axis = &p->axes[d];
        input[2 + d] = (dnnl_dim_t)axis->inputs;
        output[2 + d] = (dnnl_dim_t)axis->outputs;
        weights[grouped + 2 + d] = (dnnl_dim_t)axis->taps;
        strides[d] = (dnnl_dim_t)axis->stride;
        gaps[d] = (dnnl_dim_t)axis->dilation - 1;
        lower[d] = (dnnl_dim_t)axis->pad_lower;
        upper[d] = (dnnl_dim_t)axis->pad_upper;
    }
    const dnnl_format_tag_t channels_last = p->rank == 1 ? dnnl_nwc : p->rank == 2 ? dnnl_nhwc : dnnl_ndhwc;
    const int rank = 2 + (int)p->rank;
    dnnl_memory_desc_t from = {0}, filters = {0}, to = {0};
    library.memory_desc_init_by_tag(&from, rank, input, dnnl_f32, channels_last);
    library.memory_desc_init_by_tag(&to, rank, output, dnnl_f32, channels_last);
    library.memory_desc_init_by_tag(&filters, rank + (int)grouped, weights, dnnl_f32, dnnl_format_tag_any);
    return library.dilated_convolution_forward_desc_init(description, dnnl_forward_inference,
                                                         dnnl_convolution_direct, &from, &filters, NULL, &to,
                                                         strides, gaps, lower, upper);
}

static dnnl_status_t find_packing(const ab_dnn_problem *p, const dnnl_memory_desc_t *weights,
                                  ab_packing *packing)
{
    static const size_t layer_dims[] = {AB_GROUP, AB_IMAGE, AB_CHANNEL, AB_FIELD, AB_FIELD + 1, AB_FIELD + 2};
    const size_t *dims = layer_dims + (p->groups == 1);
    const dnnl_blocking_desc_t *blocking = &weights->format_desc.blocking;
    *packing =
        (ab_packing){library.memory_desc_get_size(weights) / sizeof(float), .blocks = {1, 1, 1, 1, 1, 1}};
    if (weights->format_kind != dnnl_blocked)
        return dnnl_unimplemented;
    for (int d = 0; d < weights->ndims; d++)
        packing->strides[dims[d]] = blocking->strides[d];
    ptrdiff_t stride = 1;
    for (int b = blocking->inner_nblks; b-- > 0; stride *= blocking->inner_blks[b]) {
        const size_t dim = dims[blocking->inner_idxs[b]];
        if (dim >= AB_FIELD || packing->blocks[dim] > 1)
            return dnnl_unimplemented;
        packing->blocks[dim] = (size_t)blocking->inner_blks[b];
        packing->inner_strides[dim] = stride;
    }
    return dnnl_success;
}

static dnnl_status_t compile(const ab_dnn_problem *problem, ab_dnn_code *code, ab_packing *packing)
{
    dnnl_convolution_desc_t description;
    dnnl_primitive_desc_t chosen = NULL;
    dnnl_status_t status = describe(problem, &description);
    if (status == dnnl_success)
        status =
            library.primitive_desc_create(&chosen, &description, library.attributes, library.engine, NULL);
    if (status != dnnl_success)
        return status;
    for (size_t a = 0; a < ARGUMENT_COUNT; a++)
        code->memories[a] = *library.primitive_desc_query_md(chosen, arguments[a].query, 0);
    code->scratchpad_bytes = library.memory_desc_get_size(&code->memories[SCRATCHPAD]);
    status = find_packing(problem, &code->memories[AB_WEIGHTS], packing);
    if (status == dnnl_success)
        status = library.primitive_create(&code->primitive, chosen);
    library.primitive_desc_destroy(chosen);
    return status;
}

ab_dnn_code *ab_dnn_compile(const ab_dnn_problem *problem, ab_packing *packing)
{
    static atomic_size_t serials;
    ab_dnn_code *code = AB_NEW(ab_dnn_code, 1);
    code->serial = ++serials;
    const int threads = enter();
    if (threads && leave(threads, compile(problem, code, packing)))
        return code;
    free(code);
    return NULL;
}

void ab_dnn_code_destroy(ab_dnn_code *code)
{
    library.primitive_destroy(code->primitive);
    free(code);
}

bool ab_dnn_convolve(const ab_dnn_code *code, void *to, void *input, void *packed)
{
    const int threads = enter(), count = code->scratchpad_bytes ? ARGUMENT_COUNT : SCRATCHPAD;
    room *own = own_room();
    void *const data[ARGUMENT_COUNT] = {[AB_OUTPUT] = to,
                                        [AB_INPUT] = input,
                                        [AB_WEIGHTS] = packed,
                                        [SCRATCHPAD] = grown(&own->scratchpad, code->scratchpad_bytes)};
    binding *bound = &own->bindings[code->serial % BINDINGS];
    if (bound->serial != code->serial)
        unbind(bound);
    dnnl_status_t status = dnnl_success;
    for (int a = 0; a < count && status == dnnl_success; a++) {
        dnnl_exec_arg_t *given = &bound->arguments[a];
        given->arg = arguments[a].number;
        status = given->memory
                     ? library.memory_set_data_handle(given->memory, data[a])
                     : library.memory_create(&given->memory, &code->memories[a], library.engine, data[a]);
    }
    bound->serial = code->serial;
    if (status == dnnl_success)
        status = library.primitive_execute(code->primitive, own->stream, count, bound->arguments);
    return leave(threads, status);
}
