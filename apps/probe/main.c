/* abele-probe: what small patterns of exchange cost on the IPU model. This file is the command line and the
 * report; patterns.c is the Abele program. */
#include "command_line.h"
#include "json_output.h"
#include "timeline.h"

enum {
    MOST_BYTES = 1 << 28, /* that arrive, in all */
    MOST_MESSAGES = 1 << 22,
    MOST_DESCRIBED = 1 << 16 /* of more messages than this, only one tile's are described */
};

/* A command's options are its pattern's parameters, and then these. */
enum { SWEEP, SAVE, TILE, IPUS, ARCHITECTURE, JSON, SHARED_OPTION_COUNT };
#define SHARED_OPTIONS                                                                                       \
    {"sweep", 0, "LAST", "double the size again and again up to LAST, and print a table"},                   \
        {"save", 'o', "FILE", "save the executable, for 'abele inspect' or 'abele run'"},                    \
        {"tile", 0, "N", "show only this tile's transfers"},                                                 \
        {"num-ipus", 0, "N", "1 to 64 (as many as the tiles need)"},                                         \
        {"arch", 0, "NAME", "ipu1, ipu2, bow or ipu21 (ipu2)"},                                              \
    {                                                                                                        \
        "json", 0, NULL, "print JSON instead of text"                                                        \
    }

typedef struct range {
    size_t least, most;
} range;

#define ANY_SIZE                                                                                             \
    {                                                                                                        \
        1, MOST_BYTES                                                                                        \
    }
#define ANY_TILE                                                                                             \
    {                                                                                                        \
        0, 1 << 17                                                                                           \
    }

typedef struct probe_command {
    command command; /* first, so that an invocation leads back here */
    const pattern *pattern;
    range ranges[MOST_PARAMETERS];
} probe_command;

static const probe_command *command_of(const invocation *call)
{
    return (const probe_command *)call->command;
}

static size_t shared(const invocation *call, size_t option)
{
    return command_of(call)->pattern->parameter_count + option;
}

/* ---- From the command line to a probe ---- */

/* A parameter is given in its place among the operands, or by name. */
static bool read_parameters(const invocation *call, probe *request)
{
    for (size_t i = 0; i < request->pattern->parameter_count; i++) {
        const range limits = command_of(call)->ranges[i];
        const bool is_operand = i < call->operand_count;
        if (is_operand && option_text(call, i)) {
            usage_error(call->command, "--%s is also given by the operand '%s'",
                        call->command->options[i].name, call->operands[i]);
            return false;
        }
        const invocation as_option = {call->command, 1,
                                      .options = &(given_option){i, is_operand ? call->operands[i] : NULL}};
        request->parameters[i] = request->pattern->usual[i];
        if (!option_number(is_operand ? &as_option : call, i, limits.least, limits.most,
                           &request->parameters[i]))
            return false;
    }
    return true;
}

static exit_status choose_target(const invocation *call, probe *request)
{
    static const char *const architectures[] = {"ipu2", "ipu1", "bow", "ipu21", NULL};
    size_t architecture = 0;
    if (!option_choice(call, shared(call, ARCHITECTURE), architectures, &architecture))
        return STATUS_USAGE;
    request->target = abele_target_create(architectures[architecture], 1);
    if (!request->target)
        return STATUS_FAILED;

    const size_t per_ipu = abele_target_get(request->target, ABELE_TARGET_TILES_PER_IPU),
                 last = request->pattern->last_tile(request->parameters);
    size_t ipus = last / per_ipu < ABELE_MAX_IPUS ? last / per_ipu + 1 : ABELE_MAX_IPUS;
    if (!option_number(call, shared(call, IPUS), 1, ABELE_MAX_IPUS, &ipus) ||
        !option_number(call, shared(call, TILE), 0, ipus * per_ipu - 1, &request->tile))
        return STATUS_USAGE;
    if (last >= ipus * per_ipu)
        return usage_error(call->command, "the pattern reaches tile %zu, but the last of %zu x %s is %zu",
                           last, ipus, architectures[architecture], ipus * per_ipu - 1);
    if (request->tile == ABELE_ALL_TILES &&
        request->pattern->message_count(request->parameters) > MOST_DESCRIBED)
        request->tile = last;
    return abele_target_set(request->target, ABELE_TARGET_IPUS, ipus) ? STATUS_OK : STATUS_FAILED;
}

static exit_status check_size(const invocation *call, const probe *request, size_t last_size)
{
    const size_t messages = request->pattern->message_count(request->parameters),
                 unit = abele_type_size(request->pattern->type), bytes = last_size * unit;
    if (messages > MOST_MESSAGES)
        return usage_error(call->command, "%zu messages are past the limit of %d; use fewer tiles", messages,
                           MOST_MESSAGES);
    if (bytes > MOST_BYTES / messages)
        return usage_error(
            call->command,
            "%zu messages of %zu bytes are past the limit of %d MiB in all; they can have %zu %s each",
            messages, bytes, MOST_BYTES >> 20, MOST_BYTES / messages / unit,
            call->command->options[SIZE].name);
    if (request->path && option_text(call, shared(call, SWEEP)))
        return usage_error(call->command, "--save keeps one executable, so it cannot go with --sweep");
    return STATUS_OK;
}

/* ---- Reports ---- */

static double nanoseconds(const probe *request, const measurement *result)
{
    return 1e9 * (double)result->cycles / (double)abele_target_get(request->target, ABELE_TARGET_CLOCK_HZ);
}

static void print_heading(const invocation *call, const probe *request)
{
    printf("%s on %zu x %s:", call->command->name,
           (size_t)abele_target_get(request->target, ABELE_TARGET_IPUS),
           abele_target_architecture(request->target));
    for (size_t i = 0; i < request->pattern->parameter_count; i++)
        printf("%s %s %zu", i > 0 ? "," : "", call->command->options[i].name, request->parameters[i]);
    printf("\n\n%10s %12s %10s %12s %12s  %s\n", call->command->options[SIZE].name, "bytes", "cycles", "ns",
           "bytes/cycle", "data");
}

static void print_row(const probe *request, const measurement *result)
{
    printf("%10zu %12zu %10lld %12.1f %12.2f  %s%s\n", result->size, result->bytes, (long long)result->cycles,
           nanoseconds(request, result), (double)result->bytes / (double)result->cycles,
           result->wrong_words ? "WRONG" : "verified", result->fits ? "" : ", but a tile is overfull");
    fflush(stdout);
}

static json_t *row_json(const probe *request, const measurement *result, bool with_phases)
{
    return json_pack("{sIsIsIsfsbsbsO*}", "size", (json_int_t)result->size, "bytes",
                     (json_int_t)result->bytes, "cycles", result->cycles, "nanoseconds",
                     nanoseconds(request, result), "verified", result->wrong_words == 0, "fits", result->fits,
                     "phases", with_phases ? result->phases : NULL);
}

static void print_runs(const invocation *call, const probe *request, json_t *rows)
{
    json_t *parameters = json_object();
    for (size_t i = SIZE + 1; i < request->pattern->parameter_count; i++)
        json_object_set_new(parameters, call->command->options[i].name,
                            json_integer((json_int_t)request->parameters[i]));
    print_json(json_pack(
        "{sssssIsoso?sO}", "pattern", call->command->name, "architecture",
        abele_target_architecture(request->target), "ipus",
        (json_int_t)abele_target_get(request->target, ABELE_TARGET_IPUS), "parameters", parameters, "tile",
        request->tile == ABELE_ALL_TILES ? NULL : json_integer((json_int_t)request->tile), "runs", rows));
}

/* ---- Doing it ---- */

/* Prints the result, or else adds it to `rows`. */
static exit_status report(const invocation *call, const probe *request, const measurement *result,
                          json_t *rows)
{
    const bool shows_schedule = !option_text(call, shared(call, SWEEP));
    if (rows) {
        json_array_append_new(rows, row_json(request, result, shows_schedule));
    } else {
        print_row(request, result);
        if (shows_schedule && request->tile != ABELE_ALL_TILES)
            printf("\nOnly tile %zu is shown; --tile chooses another.\n", request->tile);
        if (shows_schedule && !timeline_print(request, result->phases))
            return STATUS_FAILED;
    }
    if (result->wrong_words == 0)
        return STATUS_OK;
    abele_error_raise(ABELE_ERROR_RUNTIME, "at size %zu, %zu of the words arrived wrong", result->size,
                      result->wrong_words);
    return STATUS_UNMET;
}

/* Measures the size that was asked for, its doubles below `last_size`, and that. */
static exit_status sweep(const invocation *call, probe *request, size_t last_size)
{
    json_t *rows = option_text(call, shared(call, JSON)) ? json_array() : NULL;
    if (!rows)
        print_heading(call, request);
    size_t *size = &request->parameters[SIZE], count = 1;
    while (*size << (count - 1) < last_size)
        count++;

    progress meter = progress_start("stages", count * MEASURE_STAGES);
    exit_status status = STATUS_OK;
    for (size_t done = 0; done < count && status == STATUS_OK; done++) {
        measurement result;
        const bool is_measured = measure(request, &meter, done * MEASURE_STAGES, &result);
        progress_clear(&meter);
        status = is_measured ? report(call, request, &result, rows) : STATUS_FAILED;
        json_decref(result.phases);
        *size = 2 * *size < last_size ? 2 * *size : last_size;
    }
    if (rows && status != STATUS_FAILED)
        print_runs(call, request, rows);
    json_decref(rows);
    return status;
}

static exit_status run(const invocation *call)
{
    probe request = {.pattern = command_of(call)->pattern,
                     .tile = ABELE_ALL_TILES,
                     .path = option_text(call, shared(call, SAVE))};
    if (!read_parameters(call, &request))
        return STATUS_USAGE;
    size_t last_size = request.parameters[SIZE];
    if (!option_number(call, shared(call, SWEEP), last_size, MOST_BYTES, &last_size))
        return STATUS_USAGE;

    exit_status status = check_size(call, &request, last_size);
    status = status ? status : choose_target(call, &request);
    status = status ? status : sweep(call, &request, last_size);
    abele_target_destroy(request.target);
    return status;
}

/* ---- The commands ---- */

#define TAKING(parameters, ...)                                                                              \
    .extra_operands = (parameters), .option_count = (parameters) + SHARED_OPTION_COUNT,                      \
    .options = (const command_option[]){__VA_ARGS__, SHARED_OPTIONS}, .run = run

static const probe_command pivot_command = {
    {.name = "pivot",
     .operands = "[WORDS SOURCE PIVOT DESTINATION REVERSE]",
     .summary = "one tile receives a message while it sends another",
     .details =
         "Copies from a source tile to the pivot, and from another buffer of the pivot's to a destination.\n"
         "The two overlap, in either order.",
     TAKING(PIVOT_PARAMETERS, {"words", 0, "N", "of 32 bits, in each message (256)"},
            {"source", 0, "TILE", "sends to the pivot (54)"}, {"pivot", 0, "TILE", "receives and sends (24)"},
            {"destination", 0, "TILE", "receives from the pivot (38)"},
            {"reverse", 0, "0|1", "whether the pivot's send comes first in the program (0)"})},
    &pivot,
    {ANY_SIZE, ANY_TILE, ANY_TILE, ANY_TILE, {0, 1}}};

static const probe_command multicast_command = {
    {.name = "multicast",
     .operands = "[ITEMS SOURCE FIRST PAIRS]",
     .summary = "one tile sends the same 64-bit items to pairs of tiles",
     .details = "Copies from one tile to consecutive pairs of tiles. One send serves them all. If the first "
                "tile is\n"
                "even, the source's own pair is passed over, and the send can be 64 bits wide.",
     TAKING(MULTICAST_PARAMETERS, {"items", 0, "N", "of 64 bits (128)"}, {"source", 0, "TILE", "sends (0)"},
            {"first", 0, "TILE", "the first that receives (2)"},
            {"pairs", 0, "N", "of tiles that receive (2)"})},
    &multicast,
    {ANY_SIZE, ANY_TILE, ANY_TILE, {1, 1 << 16}}};

static const probe_command gather_command = {
    {.name = "gather",
     .operands = "[WORDS DESTINATION FIRST SENDERS]",
     .summary = "many tiles each send a message to one",
     .details =
         "Copies a message from each of some consecutive tiles to one tile, which is passed over if it is\n"
         "among them. It can listen to only one at a time.",
     TAKING(GATHER_PARAMETERS, {"words", 0, "N", "of 32 bits, in each message (64)"},
            {"destination", 0, "TILE", "receives (0)"}, {"first", 0, "TILE", "the first that sends (1)"},
            {"senders", 0, "N", "how many tiles send (8)"})},
    &gather,
    {ANY_SIZE, ANY_TILE, ANY_TILE, {1, 1 << 17}}};

static const probe_command all_to_all_command = {
    {.name = "all-to-all",
     .operands = "[WORDS FIRST TILES]",
     .summary = "every tile sends a different message to every other",
     .details = "Copies a different message from each of some consecutive tiles to each of the others.",
     TAKING(ALL_PARAMETERS, {"words", 0, "N", "of 32 bits, in each message (64)"},
            {"first", 0, "TILE", "the first that takes part (0)"},
            {"tiles", 0, "N", "how many take part (4)"})},
    &all_to_all,
    {ANY_SIZE, ANY_TILE, {2, 1 << 17}}};

int main(int argc, char **argv)
{
    static const command *const commands[] = {&pivot_command.command, &multicast_command.command,
                                              &gather_command.command, &all_to_all_command.command, NULL};
    return subcommand_main(
        "abele-probe",
        "Builds a pattern of exchange between tiles, runs it on the IPU model, checks the data, and\n"
        "draws the schedule. A pattern's parameters are given in order, or by name.",
        commands, argc, argv);
}
