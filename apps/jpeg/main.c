/* abele-jpeg: decodes JPEG files on tiles. tiles.c builds the graph, codelets.c is what the tiles run, and
 * batch.c feeds them. */
#include "batch.h"
#include "outputs.h"
#include "progress.h"
#include "report.h"
#include "tiles.h"

#include <stdlib.h>

enum { OUTPUT, FORMAT, IDCT, TILES, MAX_PIXELS, MAX_SCANS, JSON, OPTION_COUNT };

static const command_option options[OPTION_COUNT] = {
    [OUTPUT] = {"output", 'o', "OUT", "a file for one input, or a directory, which is made if need be"},
    [FORMAT] = {"format", 'f', "ppm|png", "by default that of OUT's name, or ppm in a directory"},
    [IDCT] = {"idct", 0, "tiles|host", "where the inverse DCT is done (tiles)"},
    [TILES] = {"tiles", 0, "N", "how many tiles compute, up to 1376 (16)"},
    [MAX_PIXELS] = {"max-pixels", 0, "N", "refuse larger pictures (268435456)"},
    [MAX_SCANS] = {"max-scans", 0, "N", "refuse files with more scans (100)"},
    [JSON] = {"json", 0, NULL, "print what became of each file, as JSON"},
};

static const decode_options defaults = {.tiles = 16, .most_pixels = 1 << 28, .most_scans = 100};

static exit_status decode(job *jobs, size_t count, const decode_options *chosen, bool prints_json)
{
    const double start = seconds_now();
    size_t passes = 0, failures = 0;
    if (!decode_batch(jobs, count, chosen, &passes))
        return STATUS_FAILED;
    for (size_t i = 0; i < count; i++)
        failures += !jobs[i].is_written;

    if (prints_json)
        print_report(jobs, count, (batch_totals){failures, chosen->tiles, passes, seconds_now() - start});
    if (failures && count > 1)
        abele_error_raise(ABELE_ERROR_FILE, "%zu of %zu files failed", failures, count);
    return failures ? STATUS_FAILED : STATUS_OK;
}

static exit_status run(const invocation *call)
{
    decode_options chosen = defaults;
    size_t format_choice = FORMAT_BY_NAME, idct_choice = 0;
    if (!option_choice(call, FORMAT, (const char *const[]){"ppm", "png", NULL}, &format_choice) ||
        !option_choice(call, IDCT, (const char *const[]){"tiles", "host", NULL}, &idct_choice) ||
        !option_number(call, TILES, 1, MOST_TILES, &chosen.tiles) ||
        !option_number(call, MAX_PIXELS, 1, UINT32_MAX, &chosen.most_pixels) ||
        !option_number(call, MAX_SCANS, 1, INT32_MAX, &chosen.most_scans))
        return STATUS_USAGE;
    const char *target = option_text(call, OUTPUT);
    if (!target || !*target)
        return usage_error(call->command, "say where to write, with -o OUT");

    const size_t count = call->operand_count;
    job *jobs = allocate(count, sizeof *jobs);
    if (!jobs)
        return STATUS_FAILED;
    for (size_t i = 0; i < count; i++)
        jobs[i].input = call->operands[i];

    output_format format = (output_format)format_choice;
    exit_status status = plan_outputs(call->command, jobs, count, target, &format);
    chosen.is_png = format == FORMAT_PNG;
    chosen.has_host_idct = idct_choice == 1;
    if (status == STATUS_OK)
        status = decode(jobs, count, &chosen, option_text(call, JSON) != NULL);

    for (size_t i = 0; i < count; i++) {
        free(jobs[i].output);
        free(jobs[i].fault);
    }
    free(jobs);
    return status;
}

int main(int argc, char **argv)
{
    static const command jpeg = {
        .name = "abele-jpeg",
        .operands = "IN... -o OUT",
        .operand_count = 1,
        .extra_operands = SIZE_MAX,
        .summary = "Decode JPEG files to PPM or PNG, on tiles",
        .details =
            "The host undoes the entropy coding. Tiles do the dequantisation, inverse DCT, upsampling\n"
            "and colour conversion. In a directory, NAME.jpg becomes NAME.ppm, NAME.pgm if it is grey,\n"
            "or NAME.png. A damaged file is named and gets no output, and the rest are still decoded.\n\n"
            "The exit status is 0 if all were written, 1 if any was not, and 2 for a wrong command line.",
        .option_count = OPTION_COUNT,
        .options = options,
        .run = run,
    };
    return command_main(&jpeg, argc, argv);
}
