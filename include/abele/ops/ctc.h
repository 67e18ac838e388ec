/* Connectionist temporal classification (Graves et al., 2006). A path has one class for each step, and stands
 * for the labels that remain once repeats are merged and then blanks removed. Sums are kept as doubles. */
#ifndef ABELE_OPS_CTC_H
#define ABELE_OPS_CTC_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* Lengths and labels have any integer type. One that is out of range ends the run with an error. */
typedef struct abele_ctc {
    size_t struct_size;
    const abele_tensor *log_probabilities; /* {steps, batch, classes}: half, float or double */
    const abele_tensor *lengths;           /* {batch}: the steps that each sequence has */
    size_t blank;                          /* a class */
    double log_of_zero;                    /* what the results hold for that; 0 is taken as minus infinity */

    /* Unless this is 0, a loss of at least so much becomes 0, as does its gradient. With INFINITY those are
     * the losses of labels that no path stands for. */
    double least_ignored_loss;
} abele_ctc;

/* A new tensor {batch} of `type`: minus the logarithm of the probability of each row of `labels`, up to its
 * length. Unless `gradient` is NULL it receives one of that type, with the gradient at the input of the log
 * softmax that made the probabilities. That is zero past a sequence's length, and for impossible labels. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_ctc_loss(abele_graph *graph, const char *name, abele_type type, const abele_ctc *ctc,
                  const abele_tensor *labels, const abele_tensor *label_lengths,
                  const abele_tensor **gradient, abele_program **steps);

typedef struct abele_ctc_decoding {
    const abele_tensor *log_probabilities; /* {batch, count}, descending, of the input's type */
    const abele_tensor *lengths;           /* {batch, count} of uint32 */
    const abele_tensor *labels;            /* {batch, count, steps} of uint32; zero past the length */
} abele_ctc_decoding;

/* The `count` likeliest rows of labels that a beam search finds, which keeps `width` of them at each step. If
 * fewer are possible, the others are empty and have a probability of zero. */
ABELE_API bool abele_op_ctc_decode(abele_graph *graph, const char *name, const abele_ctc *ctc, size_t width,
                                   size_t count, abele_ctc_decoding *decoding, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
