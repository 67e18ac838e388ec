/* The debug file of abele/poplar.h, which is kept as a JSON value until it is closed. */
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"

#include <abele/binding.h>
#include <abele/poplar.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct abele_debug_context {
    json_t *members;
    char *name, *function, *file;
    unsigned line;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *path;  /* NULL while none is open */
    pid_t owner; /* a forked child leaves its parent's file alone */
    json_t *contexts, *strings, *places;
} debug;

static bool save(void)
{
    json_t *document = json_pack("{sOsO}", "contexts", debug.contexts, "stringTable", debug.strings);
    char *text = json_dumps(document, JSON_COMPACT);
    const bool saved = text ? ab_file_write(debug.path, text, strlen(text))
                            : ab_fail(ABELE_ERROR_MEMORY, "no memory to write '%s'", debug.path) != NULL;
    free(text);
    json_decref(document);
    return saved;
}

static void forget(void)
{
    free(debug.path);
    json_decref(debug.contexts);
    json_decref(debug.strings);
    json_decref(debug.places);
    memset(&debug, 0, sizeof debug);
}

static bool close_locked(void)
{
    const bool saved = !debug.path || debug.owner != getpid() || save();
    forget();
    return saved;
}

bool abele_debug_open(const char *path)
{
    if (!ab_given(path))
        return false;
    pthread_mutex_lock(&lock);
    bool opened = close_locked();
    if (opened) {
        debug.path = ab_strdup(path);
        debug.owner = getpid();
        debug.contexts = json_array();
        debug.strings = json_array();
        debug.places = json_object();
        opened = save(); /* so that a bad path is reported now, and not at exit */
        if (!opened)
            forget();
    }
    pthread_mutex_unlock(&lock);
    return opened;
}

bool abele_debug_close(void)
{
    pthread_mutex_lock(&lock);
    const bool saved = close_locked();
    pthread_mutex_unlock(&lock);
    return saved;
}

__attribute__((destructor)) static void close_at_exit(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    abele_error error;
    if (!close_locked() && abele_error_take(&error))
        abele_warn_once("%s", error.message);
    pthread_mutex_unlock(&lock);
}

uint64_t abele_debug_next_id(void)
{
    static atomic_uint_fast64_t last;
    return ++last;
}

abele_debug_context *abele_debug_begin(const abele_debug_origin *origin)
{
    pthread_mutex_lock(&lock);
    const bool is_open = debug.path != NULL;
    pthread_mutex_unlock(&lock);
    if (!is_open || !ab_given(origin))
        return NULL;
    abele_debug_context *context = AB_NEW(abele_debug_context, 1);
    context->members = json_pack("{sIso}", "id", (json_int_t)origin->id, "layer",
                                 ab_json_text(origin->layer ? origin->layer : ""));
    if (origin->parent)
        json_object_set_new(context->members, "parentId", json_integer((json_int_t)origin->parent));
    context->name = ab_strdup(origin->name ? origin->name : "");
    context->function = ab_strdup(origin->function ? origin->function : "");
    context->file = ab_strdup(origin->file ? origin->file : "");
    context->line = origin->line;
    return context;
}

bool abele_debug_set(abele_debug_context *context, const char *key, const char *json)
{
    if (!ab_given(context) || !ab_given(key) || !ab_given(json))
        return false;
    json_error_t error;
    json_t *value = json_loads(json, JSON_DECODE_ANY, &error);
    if (!value) /* Jansson's integers are signed */
        value = json_loads(json, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    if (!value)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the debug value '%s' is not JSON: %s", key, error.text);
    return json_object_set_new(context->members, key, value) == 0 ||
           ab_fail(ABELE_ERROR_ARGUMENT, "the name of a debug value must be UTF-8, and '%s' is not", key);
}

/* A new reference to the text's place in the string table. */
static json_t *place_of(const char *text)
{
    json_t *string = ab_json_text(text), *place = json_object_get(debug.places, json_string_value(string));
    if (!place) {
        place = json_integer((json_int_t)json_array_size(debug.strings));
        json_object_set_new(debug.places, json_string_value(string), place);
        json_array_append(debug.strings, string);
    }
    json_decref(string);
    return json_copy(place);
}

void abele_debug_end(abele_debug_context *context)
{
    if (!context)
        return;
    pthread_mutex_lock(&lock);
    if (debug.path) {
        json_object_set_new(context->members, "name", place_of(context->name));
        if (context->line) {
            json_t *file = place_of(context->file), *function = place_of(context->function);
            json_object_set_new(context->members, "location",
                                json_pack("{sososI}", "fileName", file, "functionName", function,
                                          "lineNumber", (json_int_t)context->line));
        }
        json_array_append(debug.contexts, context->members);
    }
    json_decref(context->members);
    pthread_mutex_unlock(&lock);
    free(context->name);
    free(context->function);
    free(context->file);
    free(context);
}
