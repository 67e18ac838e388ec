/* Seeing quickly that something has far too many pieces, without cutting them all out.
 *
 * Cutting is a tree, in which each node's elements are divided among its children. Probes are put on the
 * elements, one in every `spacing`, and only children that have a probe are cut further. A piece of n
 * elements is then reached with probability n / spacing, so it stands for spacing / n pieces, and the sum is
 * an unbiased estimate, however uneven or repetitive the cutting is. No piece may stand for more than 1/256
 * of the limit, which can only lower the sum, and the verdict needs one and a half times the limit. So the
 * chance of condemning what is within the limit is about e^-27, by Chernoff's bound. The probes are the same
 * each time. */
#ifndef AB_TENSOR_PIECE_SAMPLE_H
#define AB_TENSOR_PIECE_SAMPLE_H

#include <abele/common.h>

typedef struct ab_piece_sample {
    uint64_t spacing;
    uint64_t random;
    uint64_t next; /* elements of the node in hand before its next probe */
    size_t estimate;
    size_t skipped; /* children */
} ab_piece_sample;

/* Starts on the children of a node that has been kept, or of a root. */
void ab_piece_sample_open(ab_piece_sample *sample, int64_t elements);

/* Whether the next child has a probe, and so is to be counted, or kept and opened later. */
bool ab_piece_sample_keeps(ab_piece_sample *sample, int64_t elements);

/* Whether the next child has no probe. If it has one, its children must all be offered before any other. */
bool ab_piece_sample_skips(ab_piece_sample *sample, int64_t elements);

/* Counts a child that has been kept and is `pieces` pieces. Returns false once the verdict is in, or the
 * sample has cost too much. */
bool ab_piece_sample_count(ab_piece_sample *sample, int64_t elements, size_t pieces);

/* Whether `elements` are cut into well over AB_MOST_BLOCKS pieces; false says nothing. `walk` goes through
 * the tree with the calls above, and may give up. It is called with ever closer probes. */
bool ab_piece_sample_condemns(size_t elements, void (*walk)(void *context, ab_piece_sample *sample),
                              void *context);

#endif
