/* Cuts a chain into tiles, and orders them, by playing it through: each step that has an output to
 * deliver asks the steps before it for the rows that it needs next. */
#include "cpu/compile/chain.h"

typedef struct player {
    compiler *c;
    step *const *steps;
    int length;
    tiling *result;
    band *band;
    bool whole[LONGEST_CHAIN];     /* the step's output is needed outside the chain */
    row_range left[LONGEST_CHAIN]; /* rows that it has yet to compute */
    int64_t total[LONGEST_CHAIN];
} player;

static bool reads_rows_of(const step *reader, int operand, const storage *s) {
    return operand > 0 && takes_by_rows(reader, operand) && reader->operands[operand].storage == s;
}

/* The rows of `s` that steps from `first` on have yet to read. Empty if none. */
static row_range rows_awaited(const player *p, int first, const storage *s) {
    row_range all = {INT64_MAX, 0};
    for (int i = first; i < p->length; i++)
        for (int k = 1; k < p->steps[i]->operand_count; k++) {
            if (p->left[i].begin >= p->left[i].end || !reads_rows_of(p->steps[i], k, s))
                continue;
            const row_range rows = rows_needed(p->steps[i], k, p->left[i]);
            if (rows.begin < rows.end)
                all = (row_range){lesser(all.begin, rows.begin), greater(all.end, rows.end)};
        }
    return all;
}

/* The last output may replace an input only if it never catches up with that input's readers. */
static void check_overwriting(player *p, int64_t end_row) {
    const storage *input = p->result->overwritable;
    const storage *output = p->steps[p->length - 1]->operands[0].storage;
    const row_range awaited = input ? rows_awaited(p, 0, input) : (row_range){0};
    if (awaited.begin < awaited.end &&
        end_row * output->row_bytes > awaited.begin * input->row_bytes)
        p->result->overwritable = NULL;
}

static void add_tile(player *p, int index);

static void bring_inputs(player *p, int index, row_range rows) {
    const step *s = p->steps[index];
    for (int writer = 0; writer < index; writer++)
        for (int k = 1; k < s->operand_count; k++) {
            if (!reads_rows_of(s, k, p->steps[writer]->operands[0].storage))
                continue;
            const int64_t end = lesser(rows_needed(s, k, rows).end, p->left[writer].end);
            while (p->left[writer].begin < end)
                add_tile(p, writer);
        }
}

/* Lists the next tile of a step, after any tiles of earlier steps that it needs. That recurses no
 * deeper than the chain is long. The step's ring grows to reach from the oldest row that a reader
 * has yet to use to the end of this tile, so it ends up as large as the worst moment needs. */
static void add_tile(player *p, int index) {
    const step *s = p->steps[index];
    row_range *left = &p->left[index];
    const row_range rows = {left->begin, lesser(left->begin + s->tile_height, left->end)};
    bring_inputs(p, index, rows);

    if (!p->whole[index]) {
        const int64_t oldest = rows_awaited(p, index + 1, s->operands[0].storage).begin;
        int64_t *ring = &p->result->ring_rows[index];
        *ring = greater(*ring, rows.end - lesser(oldest, rows.begin));
    }
    const bool in_place = in_place_storage(s) == p->result->overwritable;
    if (index == p->length - 1 && !in_place)
        check_overwriting(p, rows.end);
    left->begin = rows.end;
    if (index == p->length - 1)
        check_overwriting(p, rows.end);

    band *b = p->band;
    compiler *c = p->c;
    if (c->status == NNC_OK &&
        compiler_ok(c, c->host->pool_reserve(c->pool, &b->tiles, &b->capacity, b->count + 1,
                                             sizeof(chain_tile))))
        b->tiles[b->count++] = (chain_tile){index, (int32_t)rows.begin, (int32_t)rows.end};
}

/* The step with an output to deliver that is furthest behind, or -1 once all are done. */
static int furthest_behind(const player *p) {
    int chosen = -1;
    double most = 0;
    for (int i = p->length - 1; i >= 0; i--) {
        const int64_t left = p->left[i].end - p->left[i].begin;
        if (p->whole[i] && left > 0 && (double)left / (double)p->total[i] > most) {
            most = (double)left / (double)p->total[i];
            chosen = i;
        }
    }
    return chosen;
}

/* A band delivers its share of each tensor that exists whole. Going backwards from those gives the
 * rows of every ring. The deliveries then advance abreast, so that none holds rows back in a ring
 * that another has finished with. */
static void play_band(player *p, int64_t index) {
    const int64_t multiple = p->steps[p->length - 1]->row_multiple;
    p->band = &p->result->bands[index];
    for (int i = p->length - 1; i >= 0; i--) {
        const step *s = p->steps[i];
        p->left[i] = p->whole[i] ? share_of(step_height(s), multiple, index, p->result->band_count)
                                 : rows_awaited(p, i + 1, s->operands[0].storage);
        p->total[i] = p->left[i].end - p->left[i].begin;
    }
    for (int next = furthest_behind(p); next >= 0; next = furthest_behind(p))
        add_tile(p, next);
}

void tile_chain(compiler *c, int64_t first, int64_t length, tiling *result) {
    player p = {c, c->steps + first, (int)length, result};
    *result = (tiling){.band_count = band_count_for(c, p.steps[length - 1]),
                       .overwritable = overwritable_input(c, first, first + length - 1)};
    result->bands = compiler_allocate(c, (size_t)result->band_count, sizeof(band));
    for (int i = 0; i < length; i++) {
        p.whole[i] = escapes(p.steps[i]->operands[0].storage, first + i, first + length - 1);
        result->ring_rows[i] = !p.whole[i];
    }
    for (int64_t index = 0; result->bands && index < result->band_count; index++)
        play_band(&p, index);

    /* Steps that write parts of one ring agree on its size. */
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++)
            if (p.steps[i]->operands[0].storage == p.steps[j]->operands[0].storage)
                result->ring_rows[i] = greater(result->ring_rows[i], result->ring_rows[j]);
}
