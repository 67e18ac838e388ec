#include "report.h"

#include "json_output.h"

static json_t *job_json(const job *file)
{
    if (!file->is_written)
        return json_pack("{so so}", "input", text_json(file->input), "error", text_json(file->fault));

    static const char *const colours[] = {[COLOUR_GREY] = "grey",
                                          [COLOUR_YCC] = "YCbCr",
                                          [COLOUR_RGB] = "RGB",
                                          [COLOUR_CMYK] = "CMYK",
                                          [COLOUR_YCCK] = "YCCK"};
    const strip_format *format = &file->picture.format;
    json_t *sampling = json_array();
    for (size_t c = 0; c < format->component_count; c++)
        json_array_append_new(
            sampling, json_sprintf("%dx%d", format->components[c].across, format->components[c].down));
    return json_pack("{so so si si ss so sb ss}", "input", text_json(file->input), "output",
                     text_json(file->output), "width", (int)file->picture.width, "height",
                     (int)file->picture.height, "colours", colours[format->colours], "sampling", sampling,
                     "progressive", file->is_progressive, "idct", format->has_samples ? "host" : "tiles");
}

void print_report(const job *jobs, size_t count, batch_totals totals)
{
    json_t *files = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(files, job_json(&jobs[i]));
    print_json(json_pack("{sI sI sI sI sf so}", "decoded", (json_int_t)(count - totals.failures), "failed",
                         (json_int_t)totals.failures, "tiles", (json_int_t)totals.tiles, "passes",
                         (json_int_t)totals.passes, "seconds", totals.seconds, "files", files));
}
