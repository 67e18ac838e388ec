/* What the parts that write a profile share. Each adds its own members to the root. */
#ifndef AB_PROFILE_WRITER_H
#define AB_PROFILE_WRITER_H

#include "profile/analysis.h"
#include "profile/budget.h"
#include "profile/document.h"
#include "profile/series.h"
#include "profile/words.h"

/* The exchanges that differ in who sends how much to whom. */
typedef struct ab_exchange_set {
    AB_ARRAY(const ab_schedule *) examples;
    AB_ARRAY(ab_demand) demands; /* of pairs of tiles */
    ab_table numbers;
    bool is_cut;
} ab_exchange_set;

typedef struct ab_writer {
    const ab_analysis *analysis;
    const ab_ipu_plan *plan;
    ab_budget budget;
    json_t *root;
    ab_series_pool series;
    ab_exchange_set exchanges;

    /* For each stage and each variable: its index in the profile, or AB_ABSENT. */
    size_t *step_numbers, *variable_numbers;
} ab_writer;

/* Takes over `value`. */
static inline void ab_writer_set(ab_writer *writer, const char *key, json_t *value)
{
    json_object_set_new(writer->root, key, value);
}

/* Says what the budget cut. */
void ab_writer_note_cut(ab_writer *writer, const char *format, ...) __attribute__((format(printf, 2, 3)));

json_t *ab_time_json(const ab_ipu_time *time);

/* Its index in `exchanges`, or AB_ABSENT if it moves nothing or there is no room. See ab_demand for the
 * weight. */
size_t ab_number_exchange(ab_writer *writer, const ab_schedule *schedule, size_t weight);

void ab_write_program(ab_writer *writer);   /* programs, nodes, steps, vertexTypes */
void ab_write_timelines(ab_writer *writer); /* timelines */
void ab_write_traffic(ab_writer *writer);   /* traffic */
void ab_write_exchanges(ab_writer *writer); /* exchanges, once the program has numbered them */
void ab_write_memory(ab_writer *writer);    /* memory */
void ab_write_variables(ab_writer *writer); /* variables, mappings */
void ab_write_host(ab_writer *writer);      /* host */

#endif
