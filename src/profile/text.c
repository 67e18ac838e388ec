/* A profile on a terminal: its findings, and its steps. */
#include "profile/document.h"
#include "profile/words.h"

#include <string.h>

enum { WIDTH = 100, DEEPEST_INDENT = 20 };

/* Breaks lines between words, and indents all but the first. `column` is where the first begins. */
static void write_wrapped(FILE *out, size_t column, size_t indent, const char *text)
{
    char *plain = ab_plain_text(text, true);
    bool is_after_break = false;
    for (const char *word = plain; *word; word += strspn(word, " \n")) {
        const size_t length = strcspn(word, " \n");
        if (word > plain && (column + 1 + length > WIDTH || is_after_break))
            column = (size_t)fprintf(out, "\n%*s", (int)indent, "") - 1;
        else if (word > plain)
            column += (size_t)fprintf(out, " ");
        column += fwrite(word, 1, length, out);
        word += length;
        is_after_break = word[strspn(word, " ")] == '\n';
    }
    fputc('\n', out);
    free(plain);
}

static void write_paragraph(FILE *out, const char *text)
{
    write_wrapped(out, (size_t)fprintf(out, "    "), 4, text);
}

void ab_write_findings(FILE *out, const json_t *root)
{
    const json_t *findings = ab_find(root, "findings");
    fprintf(out, "%s modelled cycles %s", ab_rounded(ab_number_at(root, "time/cycles")).text,
            ab_number_at(root, "counted") != 0 ? "in all runs" : "in one run of each program");
    if (ab_number_at(root, "counted") != 0)
        fprintf(out, "; %s measured on the host",
                ab_duration_phrase(ab_number_at(root, "host/elapsedNs")).text);
    fputs(json_array_size(findings) ? ".\n" : ".\nNo findings.\n", out);
    for (size_t f = 0; f < json_array_size(findings); f++) {
        const json_t *finding = json_array_get(findings, f);
        const double share = ab_number_at(finding, "share");
        char *title = ab_format("%s: %s%s", ab_text_at(finding, "severity"), ab_text_at(finding, "title"),
                                share > 0 ? ab_phrase_of(" (%.0f%% of all cycles)", 100 * share).text : "");
        fputc('\n', out);
        write_wrapped(out, 0, 2, title);
        write_paragraph(out, ab_text_at(finding, "detail"));
        write_paragraph(out, ab_text_at(finding, "advice"));
        free(title);
    }
}

/* ---- Steps ---- */

typedef struct lister {
    FILE *out;
    const json_t *root;
    bool *is_listed; /* for each node */
} lister;

/* Writes a line but for its end. `of` is a node or a step. */
static void begin_line(const lister *self, int depth, const json_t *of)
{
    const json_t *nanoseconds = ab_find(of, "hostNs");
    const ab_phrase name = ab_plain_phrase(ab_text_at(of, "name"));
    fprintf(self->out, "  %15s %13s %10s  %*s%s%s%s%s", ab_rounded(ab_number_at(of, "cycles")).text,
            ab_rounded(ab_number_at(of, "runs")).text,
            json_is_number(nanoseconds) ? ab_duration_phrase(json_number_value(nanoseconds)).text : "",
            2 * AB_MIN(depth, DEEPEST_INDENT), "", ab_plain_phrase(ab_text_at(of, "kind")).text,
            *name.text ? " '" : "", name.text, *name.text ? "'" : "");
}

static void list_step(const lister *self, int depth, const json_t *step)
{
    enum { MOST_PHASES = 12 };
    begin_line(self, depth, step);
    if (ab_number_at(step, "merged") > 1)
        fprintf(self->out, " and %s more", ab_rounded(ab_number_at(step, "merged") - 1).text);
    const json_t *phases = ab_find(step, "phases");
    for (size_t p = 0; p < AB_MIN(json_array_size(phases), MOST_PHASES); p++) {
        const json_t *phase = json_array_get(phases, p);
        fprintf(self->out, "%s %s", p ? "," : ":", ab_plain_phrase(ab_text_at(phase, "kind")).text);
        if (ab_number_at(phase, "bytes") > 0)
            fprintf(self->out, " of %s", ab_bytes_phrase(ab_number_at(phase, "bytes")).text);
        if (ab_number_at(phase, "tiles") > 0)
            fprintf(self->out, " on %s", ab_counted(ab_number_at(phase, "tiles"), "tile", "tiles").text);
    }
    fputs(json_array_size(phases) > MOST_PHASES ? ", ...\n" : "\n", self->out);
}

/* A subtree that is shared is listed once, so the text is no longer than the profile. */
static void list_node(const lister *self, int depth, const json_t *index)
{
    const json_t *node = ab_follow(self->root, "nodes", index);
    if (!node)
        return;
    const json_t *steps = ab_find(node, "steps"), *children = ab_find(node, "children");
    bool *is_listed = &self->is_listed[json_integer_value(index)];
    const bool is_one_step =
        json_array_size(steps) == 1 && json_array_size(children) == 0 && ab_number_at(node, "repeats") == 1;
    if (!is_one_step) {
        begin_line(self, depth++, node);
        if (ab_number_at(node, "repeats") != 1)
            fprintf(self->out, " %s times", ab_rounded(ab_number_at(node, "repeats")).text);
        if (ab_number_at(node, "omitted") > 0)
            fprintf(self->out, ", with %s not listed",
                    ab_counted(ab_number_at(node, "omitted"), "part", "parts").text);
        fputs(*is_listed ? ", as above\n" : "\n", self->out);
        if (*is_listed)
            return;
    }
    *is_listed = true;
    for (size_t s = 0; s < json_array_size(steps); s++)
        list_step(self, depth, ab_follow(self->root, "steps", json_array_get(steps, s)));
    for (size_t c = 0; c < json_array_size(children); c++)
        list_node(self, depth, json_array_get(children, c));
}

void ab_write_steps(FILE *out, const json_t *root)
{
    const lister self = {out, root, AB_NEW(bool, json_array_size(ab_find(root, "nodes")))};
    const json_t *programs = ab_find(root, "programs");
    fprintf(out, "Execution Steps:\n  %15s %13s %10s\n", "cycles per run", "runs", "host time");
    for (size_t p = 0; p < json_array_size(programs); p++) {
        const json_t *program = json_array_get(programs, p);
        const ab_phrase name = ab_plain_phrase(ab_text_at(program, "name"));
        fprintf(out, "  Program %zu%s%s:\n", p, *name.text ? " " : "", name.text);
        list_node(&self, 0, ab_find(program, "node"));
    }
    free(self.is_listed);
}
