/* Cuts a chain into tiles, and orders them, by playing it through: each step that has an output to
 * deliver asks the steps before it for the rows that it needs next. */
#include "cpu/compile/chain.h"

/* An operand by which a step takes rows of some storage. */
typedef struct reading {
    uint8_t step, operand;
} reading;

typedef struct readings {
    const reading *items;
    int count;
} readings;

typedef struct player {
    compiler *c;
    step *const *steps;
    int length;
    tiling *result;
    band *band;
    bool overwrites_in_place; /* the last step reads the input only where it writes */
    readings of_overwritable;
    readings readers[LONGEST_CHAIN]; /* of the step's output, among the steps after it */
    uint32_t writers[LONGEST_CHAIN]; /* bit i: the step reads rows that step i writes */
    bool whole[LONGEST_CHAIN];       /* the step's output is needed outside the chain */
    row_range left[LONGEST_CHAIN];   /* rows that it has yet to compute */
    int64_t total[LONGEST_CHAIN];
} player;

static bool reads_rows_of(const step *reader, int operand, const storage *s) {
    return takes_by_rows(reader, operand) && reader->operands[operand].storage == s;
}

/* Among the steps from `first` on. */
static readings find_readings(const player *p, int first, const storage *s) {
    reading found[LONGEST_CHAIN * STEP_OPERANDS];
    int count = 0;
    for (int i = first; s && i < p->length; i++)
        for (int k = 1; k < p->steps[i]->operand_count; k++)
            if (reads_rows_of(p->steps[i], k, s))
                found[count++] = (reading){(uint8_t)i, (uint8_t)k};
    reading *items = p->c->host->pool_allocate(p->c->scratch, (size_t)count, sizeof *items);
    if (items)
        return (readings){memcpy(items, found, (size_t)count * sizeof *items), count};
    compiler_ok(p->c, NNC_ERROR_NO_MEMORY);
    return (readings){0};
}

/* The rows that they have yet to read. Empty if none. */
static row_range rows_awaited(const player *p, readings by) {
    row_range all = {INT64_MAX, 0};
    for (const reading *r = by.items; r != by.items + by.count; r++) {
        const row_range left = p->left[r->step];
        const row_range rows =
            left.begin < left.end ? rows_needed(p->steps[r->step], r->operand, left) : left;
        if (rows.begin < rows.end)
            all = (row_range){lesser(all.begin, rows.begin), greater(all.end, rows.end)};
    }
    return all;
}

/* The last output may replace an input only if it never catches up with that input's readers. */
static void check_overwriting(player *p, int64_t end_row) {
    const storage *input = p->result->overwritable;
    const storage *output = p->steps[p->length - 1]->operands[0].storage;
    const row_range awaited = input ? rows_awaited(p, p->of_overwritable) : (row_range){0};
    if (awaited.begin < awaited.end &&
        end_row * output->row_bytes > awaited.begin * input->row_bytes)
        p->result->overwritable = NULL;
}

static void add_tile(player *p, int index);

static void bring_inputs(player *p, int index, row_range rows) {
    const step *s = p->steps[index];
    for (uint32_t others = p->writers[index]; others; others &= others - 1) {
        const int writer = __builtin_ctz(others);
        for (int k = 1; k < s->operand_count; k++) {
            if (!reads_rows_of(s, k, p->steps[writer]->operands[0].storage))
                continue;
            const int64_t end = lesser(rows_needed(s, k, rows).end, p->left[writer].end);
            while (p->left[writer].begin < end)
                add_tile(p, writer);
        }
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
        const int64_t oldest = rows_awaited(p, p->readers[index]).begin;
        int64_t *ring = &p->result->ring_rows[index];
        *ring = greater(*ring, rows.end - lesser(oldest, rows.begin));
    }
    if (index == p->length - 1 && !p->overwrites_in_place)
        check_overwriting(p, rows.end);
    left->begin = rows.end;
    if (index == p->length - 1)
        check_overwriting(p, rows.end);

    p->band->tiles[p->band->count++] = (chain_tile){index, (int32_t)rows.begin, (int32_t)rows.end};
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
    size_t tile_count = 0;
    p->band = &p->result->bands[index];
    for (int i = p->length - 1; i >= 0; i--) {
        const step *s = p->steps[i];
        p->left[i] = p->whole[i] ? share_of(step_height(s), multiple, index, p->result->band_count)
                                 : rows_awaited(p, p->readers[i]);
        p->total[i] = p->left[i].end - p->left[i].begin;
        tile_count += (size_t)divide_up(greater(p->total[i], 0), s->tile_height);
    }
    p->band->tiles = compiler_allocate(p->c, tile_count, sizeof(chain_tile));
    if (!p->band->tiles)
        return;
    for (int next = furthest_behind(p); next >= 0; next = furthest_behind(p))
        add_tile(p, next);
}

void tile_chain(compiler *c, int64_t first, int64_t length, tiling *result) {
    player p = {c, c->steps + first, (int)length, result};
    *result = (tiling){.band_count = band_count_for(c, p.steps[length - 1]),
                       .overwritable = overwritable_input(c, first, first + length - 1)};
    result->bands = compiler_allocate(c, (size_t)result->band_count, sizeof(band));
    p.overwrites_in_place = in_place_storage(p.steps[length - 1]) == result->overwritable;
    p.of_overwritable = find_readings(&p, 0, result->overwritable);
    for (int i = 0; i < length; i++) {
        const storage *output = p.steps[i]->operands[0].storage;
        p.whole[i] = escapes(output, first + i, first + length - 1);
        result->ring_rows[i] = !p.whole[i];
        p.readers[i] = find_readings(&p, i + 1, output);
        for (int r = 0; r < p.readers[i].count; r++)
            p.writers[p.readers[i].items[r].step] |= 1U << i;
    }
    for (int64_t index = 0; c->status == NNC_OK && index < result->band_count; index++)
        play_band(&p, index);

    /* Steps that write parts of one ring agree on its size. */
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++)
            if (p.steps[i]->operands[0].storage == p.steps[j]->operands[0].storage)
                result->ring_rows[i] = greater(result->ring_rows[i], result->ring_rows[j]);
}
