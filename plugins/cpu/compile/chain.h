/* Chains: runs of steps that go down an image together, a few rows at a time. A tensor that is
 * written and read only within a chain is a ring of rows in the thread's workspace, so it stays in
 * cache and never exists whole. Threads take a band of rows each, and compute the rows that two
 * bands need twice. */
#ifndef CPU_COMPILE_CHAIN_H
#define CPU_COMPILE_CHAIN_H

#include "cpu/compile/compiler.h"

enum { LONGEST_CHAIN = 32 };

/* The rows that one of a chain's steps computes at a time. */
typedef struct chain_tile {
    int32_t step, begin, end;
} chain_tile;

typedef struct band {
    chain_tile *tiles;
    size_t count;
} band;

typedef struct tiling {
    int64_t band_count;
    band *bands;
    int64_t ring_rows[LONGEST_CHAIN]; /* of each step's output; zero if that is whole */
    const storage *overwritable;      /* an input that the last output may be written over */
} tiling;

static inline int64_t step_height(const step *s) {
    return s->operands[0].shape.dims[AXIS_Y];
}

/* The rows of an operand that some rows of the output need. */
static inline row_range rows_needed(const step *s, int operand, row_range rows) {
    return operand == 1 && s->kind->input_rows ? s->kind->input_rows(s, rows) : rows;
}

/* Whether something other than the steps up to `last` needs the storage, and so all its rows. */
static inline bool escapes(const storage *s, int64_t writer, int64_t last) {
    return s->external || s->last_user > last || s->last_user == writer;
}

/* Bands for each image, of a chain that ends with this step. */
static inline int64_t band_count_for(const compiler *c, const step *last) {
    return lesser(divide_up(even_shares(c), last->operands[0].shape.dims[AXIS_N]),
                  divide_up(step_height(last), last->row_multiple));
}

/* The storage that a step's output can replace element by element, or NULL: overwrite.c. */
const storage *in_place_storage(const step *s);

/* Whether a chain that ends with this step writes its rows in the order of their addresses. */
bool chain_may_overwrite(const compiler *c, int64_t last);

/* Whether an input comes from before these steps, dies with them, and could hold the output. */
static inline bool is_replaceable(const storage *input, const storage *output, int64_t first,
                                  int64_t last) {
    return !input->external && input->first_writer < first && input->last_user <= last &&
           input->bytes >= output->bytes;
}

/* An input that dies with these steps and that the last one's output might replace, or NULL. For a
 * chain, only its tiling can tell for sure. */
const storage *overwritable_input(const compiler *c, int64_t first, int64_t last);

/* The length of the chain, perhaps one, that starts at each step that starts one: choose.c. */
const int64_t *choose_chains(compiler *c);

/* Works out who computes what when, and the rows that each ring needs: tiling.c. */
void tile_chain(compiler *c, int64_t first, int64_t length, tiling *result);

/* One part of a step that is in no chain: task.c. */
void run_step_part(const step *s, const frame *f, int64_t part);

/* Adds the task that runs these steps: task.c. */
void add_task(compiler *c, int64_t first, int64_t length);

#endif
