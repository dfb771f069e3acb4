/* Cuts the steps into chains. Every possible chain gets an estimate of its time and of the memory
 * in use while it runs; dynamic programming then finds the fastest cut under a cap on memory, and
 * a search finds the lowest cap whose cost in time is acceptable. */
#include "cpu/compile/chain.h"

#include <math.h>

enum { BISECTIONS = 9 }; /* of the cap on memory */
/* A tiling lists every tile, so a step with more would cost too much to compile. */
enum { MOST_TILES = 1 << 17 };

/* The share of time that each level of thrift gives up for memory. */
static const double slack[] = {0.004, 0.02, 0.06, 1e6};

typedef struct estimate {
    float cycles; /* infinite if the chain is not possible */
    float bytes;
} estimate;

/* What every chain with some step in it asks about the step. */
typedef struct step_facts {
    bool can_be_tiled;
    uint32_t variables;   /* bit k: operand k is there, and is not weights or an input */
    uint32_t follow_rows; /* bit k: it is taken by rows, which are those of its storage */
    double output_traffic, input_traffic;
    double born_bytes, dying_bytes;
} step_facts;

/* What the steps of a draft want from one storage. Rows are those of a moment halfway down. */
typedef struct demand {
    const storage *storage;
    bool by_rows;     /* all its readers take it row by row */
    bool same_rows;   /* and need, in each band, just that band's share of it */
    bool written;     /* by a step of the draft */
    row_range held;   /* rows in use at that moment */
    row_range border; /* rows that the bands above and below both need */
} demand;

/* A chain that grows at its front. */
typedef struct draft {
    const compiler *c;
    const step_facts *facts; /* by position */
    int64_t last, bands;
    demand *demands; /* room for every operand of the longest chain */
    int demand_count;
    bool may_overwrite;
    int64_t start_by; /* every writer of a ring must be in the chain */
    double work, weight_reads, weight_bytes;
    double live_bytes, ring_bytes;
    int64_t scratch_bytes;
} draft;

static demand *demand_for(draft *d, const storage *s) {
    for (int i = d->demand_count - 1; i >= 0; i--)
        if (d->demands[i].storage == s)
            return &d->demands[i];
    d->demands[d->demand_count] = (demand){s, true, true, false, {INT64_MAX, 0}, {INT64_MAX, 0}};
    return &d->demands[d->demand_count++];
}

static void widen(row_range *range, row_range by) {
    *range = (row_range){lesser(range->begin, by.begin), greater(range->end, by.end)};
}

/* Zero up to `low`, one from `high` on, and linear between. */
static double ramp(double x, double low, double high) {
    return x <= low ? 0 : x >= high ? 1 : (x - low) / (high - low);
}

/* The cycles that a whole tensor spends on its way between caches. */
static double traffic(const compiler *c, const view *v) {
    if (!v->storage || v->shape.rank == 0)
        return 0;
    const double bytes = fmin((double)nnc_shape_count(&v->shape) * (double)nnc_type_size(v->type),
                              (double)v->storage->bytes);
    const double share_of_l2 = bytes / (double)(c->threads * c->cpu->l2_bytes);
    return bytes * (c->costs->distant_byte * ramp(share_of_l2, 0.25, 0.75) +
                    (c->threads > 1 ? c->costs->shared_byte : 0));
}

/* Records what a step needs of its inputs while it computes `tile_rows`. It is `exact` if each band
 * computes just its own share of the step's rows. */
static void add_demands(draft *d, int64_t position, row_range tile_rows, row_range border,
                        bool exact) {
    const step *s = d->c->steps[position];
    const step_facts *facts = &d->facts[position];
    const int64_t height = step_height(s);
    for (int k = 1; k < s->operand_count; k++) {
        const view *v = &s->operands[k];
        if (!(facts->variables >> k & 1))
            continue;
        demand *input = demand_for(d, v->storage);
        input->by_rows = input->by_rows && facts->follow_rows >> k & 1;
        if (!input->by_rows)
            continue;
        const row_range above = rows_needed(s, k, (row_range){0, greater(border.end, 1)});
        const row_range below =
            rows_needed(s, k, (row_range){lesser(border.begin, height - 1), height});
        widen(&input->held, rows_needed(s, k, tile_rows));
        widen(&input->border, (row_range){below.begin, above.end});
        input->same_rows = input->same_rows && exact && v->storage->height == height &&
                           (k != 1 || !s->kind->input_rows);
    }
}

/* `border` is the rows that are computed twice where two bands meet. */
static void add_costs(draft *d, int64_t position, row_range border, bool whole) {
    const step *s = d->c->steps[position];
    const step_facts *facts = &d->facts[position];
    const view *out = &s->operands[0];
    const int64_t height = step_height(s);
    const double repeated = (double)(greater(border.end - border.begin, 0) * (d->bands - 1));
    const double tiles = (double)(out->shape.dims[AXIS_N] * d->bands *
                                  divide_up(divide_up(height, d->bands), s->tile_height));
    d->work += s->cycles * (1 + repeated / (double)height) + tiles * d->c->costs->chain_tile;
    /* A ring's reader has counted traffic that there will not be. */
    d->work += facts->input_traffic + (whole ? facts->output_traffic : -facts->output_traffic);
    d->weight_reads += (tiles - 1) * (double)s->weight_bytes;
    d->weight_bytes += (double)s->weight_bytes;
    d->scratch_bytes = greater(d->scratch_bytes, s->scratch_bytes);
}

/* Puts a step at the front of the draft. False if it, and so any earlier one, cannot join.
 *
 * A draft grows backwards because readers decide what a writer has to keep. Playing a chain
 * through, as tiling.c does, would be too slow for every candidate, so this looks at one moment
 * only: the last step is halfway down the image. By now all the readers of this step's output that
 * are in the chain have added to its `demand` the rows that they hold at that moment. The step has
 * then got as far as `head`, the end of those rows rounded up to its tile, and its ring must reach
 * from the oldest row held to there. The tile that ends at `head` in turn gives the rows that the
 * step holds of its own inputs. For example, a 3x3 layer on row 28 holds rows 27 to 29. A writer
 * with tiles of 4 rows has then reached row 32, needs a ring of 5 rows, and is at work on rows 28
 * to 31.
 *
 * The `border` goes backwards in the same way. It is empty for a tensor that exists whole, since
 * bands just divide it, and each window before that widens it by the rows that the bands on both
 * sides of a cut need, and so compute twice. */
static bool prepend(draft *d, int64_t position) {
    const step *s = d->c->steps[position];
    const view *out = &s->operands[0];
    if (!d->facts[position].can_be_tiled ||
        out->shape.dims[AXIS_N] != d->c->steps[d->last]->operands[0].shape.dims[AXIS_N])
        return false;
    demand *wanted = demand_for(d, out->storage);
    const bool read = wanted->held.begin != INT64_MAX || !wanted->by_rows;
    const bool whole = escapes(out->storage, position, d->last);
    if (read && !(wanted->by_rows && d->facts[position].follow_rows & 1))
        return false;
    /* A whole tensor has no rows computed twice, so a band can read only those that it wrote. */
    if ((!read && !whole) || (read && whole && d->bands > 1 && !wanted->same_rows))
        return false;

    const int64_t height = step_height(s);
    const int64_t head =
        lesser(round_up(read ? wanted->held.end : height / 2 + 1, s->tile_height), height);
    const row_range border = whole ? (row_range){height / 2, height / 2} : wanted->border;
    if (!whole && !wanted->written) {
        const int64_t rows = greater(head - wanted->held.begin, s->tile_height);
        d->ring_bytes += (double)(lesser(rows, height) * out->storage->row_bytes);
        d->live_bytes -= (double)out->storage->bytes;
        d->start_by = lesser(d->start_by, out->storage->first_writer);
    }
    wanted->written = true;
    add_demands(d, position, (row_range){greater(head - s->tile_height, 0), head}, border,
                whole || wanted->same_rows);
    add_costs(d, position, border, whole);
    return true;
}

/* The output's, if it is likely to replace an input that dies in the chain. */
static double overwritten_bytes(const draft *d, int64_t first) {
    const storage *output = d->c->steps[d->last]->operands[0].storage;
    for (int i = d->demand_count - 1; d->may_overwrite && i >= 0; i--)
        if (d->demands[i].by_rows && is_replaceable(d->demands[i].storage, output, first, d->last))
            return (double)output->bytes;
    return 0;
}

/* The time is that of the busiest thread. Each tile reads its step's weights again, which costs
 * little while they and the rings fit in L2 together, and more as they overflow it. */
static estimate estimate_chain(const draft *d, int64_t first) {
    const compiler *c = d->c;
    const step *last = c->steps[d->last];
    if (first > d->start_by)
        return (estimate){INFINITY, 0};
    const int64_t items = last->operands[0].shape.dims[AXIS_N] * d->bands;
    const int64_t units = divide_up(step_height(last), last->row_multiple);
    const double share = (double)(divide_up(items, c->threads) * divide_up(units, d->bands)) /
                         (double)(last->operands[0].shape.dims[AXIS_N] * units);
    const double cached = d->ring_bytes + d->weight_bytes + (double)d->scratch_bytes;
    const double overflow = ramp(cached / (double)c->cpu->l2_bytes, 0.6, 0.6 + 2.0 / 3);
    const double work = d->work + d->weight_reads * (c->costs->near_weight_byte +
                                                     overflow * c->costs->distant_weight_byte);
    const double workspace =
        (double)lesser(items, c->threads) * (d->ring_bytes + (double)d->scratch_bytes);
    return (estimate){(float)(work * share + (c->threads > 1 ? c->costs->barrier : 0)),
                      (float)(d->live_bytes + workspace - overwritten_bytes(d, first))};
}

static estimate estimate_alone(const compiler *c, const step_facts *facts, int64_t position,
                               double live_bytes) {
    const step *s = c->steps[position];
    const double threads = (double)clamped(s->parts, 1, c->threads);
    const double work = s->cycles + facts->output_traffic + facts->input_traffic;
    const storage *output = s->operands[0].storage;
    const bool overwrites = !output->external && overwritable_input(c, position, position);
    return (estimate){(float)(work / threads + (threads > 1 ? c->costs->barrier : 0)),
                      (float)(live_bytes + threads * (double)s->scratch_bytes -
                              (overwrites ? (double)output->bytes : 0))};
}

/* The bytes of the storage that a step is the first to write, or the last to use. */
static double bytes_turning(const step *s, int64_t position, bool born) {
    double bytes = 0;
    for (int k = 0; k < s->operand_count; k++) {
        const storage *place = s->operands[k].storage;
        bool counted = !place || place->external;
        for (int earlier = 0; earlier < k; earlier++)
            counted = counted || s->operands[earlier].storage == place;
        if (!counted && (born ? place->first_writer : place->last_user) == position)
            bytes += (double)place->bytes;
    }
    return bytes;
}

static step_facts facts_of(const compiler *c, int64_t position) {
    const step *s = c->steps[position];
    step_facts facts = {.can_be_tiled = s->kind->run_rows && takes_by_rows(s, 0) &&
                                        !s->kind->begin && step_height(s) >= 2 &&
                                        step_height(s) <= INT32_MAX &&
                                        step_height(s) / s->tile_height <= MOST_TILES,
                        .output_traffic = traffic(c, &s->operands[0]),
                        .born_bytes = bytes_turning(s, position, true),
                        .dying_bytes = bytes_turning(s, position, false)};
    for (int k = 0; k < s->operand_count; k++) {
        const view *v = &s->operands[k];
        facts.input_traffic += k > 0 ? traffic(c, v) : 0;
        facts.variables |= (uint32_t)(v->storage && v->storage->writer_count > 0) << k;
        facts.follow_rows |= (uint32_t)(takes_by_rows(s, k) && view_follows_rows(v)) << k;
    }
    return facts;
}

/* The chains that end with one step, by their length less one. */
typedef struct ending {
    estimate chains[LONGEST_CHAIN];
    int64_t count;
    double fastest; /* time for all steps up to here, under the cap being tried */
    int64_t length; /* of the last chain in that cut */
} ending;

/* Grows a chain backwards from the step `last`, for as long as steps can join it. */
static void estimate_chains(const compiler *c, const step_facts *facts, int64_t last,
                            double live_bytes, ending *e) {
    demand demands[LONGEST_CHAIN * STEP_OPERANDS];
    draft d = {.c = c,
               .facts = facts,
               .last = last,
               .bands = band_count_for(c, c->steps[last]),
               .demands = demands,
               .may_overwrite =
                   !c->steps[last]->operands[0].storage->external && chain_may_overwrite(c, last),
               .start_by = last,
               .live_bytes = live_bytes};
    if (!prepend(&d, last))
        return;
    for (int64_t first = last - 1; first >= 0 && last - first < LONGEST_CHAIN; first--) {
        d.live_bytes += facts[first].dying_bytes;
        if (!prepend(&d, first))
            return;
        e->chains[e->count++] = estimate_chain(&d, first);
    }
}

static void estimate_all(const compiler *c, step_facts *facts, ending *endings) {
    double live = 0;
    for (int64_t last = 0; last < (int64_t)c->step_count; last++) {
        ending *e = &endings[last];
        facts[last] = facts_of(c, last);
        live += facts[last].born_bytes;
        e->chains[0] = estimate_alone(c, &facts[last], last, live);
        e->count = 1;
        if (facts[last].can_be_tiled)
            estimate_chains(c, facts, last, live, e);
        live -= facts[last].dying_bytes;
    }
}

/* The time of the fastest cut within `cap` bytes, which is infinite if there is none. */
static double cut(ending *endings, int64_t count, double cap) {
    for (int64_t last = 0; last < count; last++) {
        ending *e = &endings[last];
        e->fastest = INFINITY;
        e->length = 1;
        for (int64_t length = 1; length <= e->count; length++) {
            const estimate *chain = &e->chains[length - 1];
            const double time =
                chain->cycles + (length <= last ? endings[last - length].fastest : 0);
            if (chain->bytes <= cap && time < e->fastest) {
                e->fastest = time;
                e->length = length;
            }
        }
    }
    return count ? endings[count - 1].fastest : 0;
}

/* A lower cap can only make the fastest cut slower. So this bisects between nothing and the peak of
 * the fastest cut of all, and leaves the cut for the lowest cap that is fast enough. */
static void cut_thriftily(const compiler *c, ending *endings) {
    const int64_t count = (int64_t)c->step_count;
    const int64_t level = clamped(c->thrift, NNC_THRIFT_NONE, NNC_THRIFT_UTMOST);
    const double allowed = cut(endings, count, INFINITY) * (1 + slack[level]);
    double enough = 0;
    for (int64_t last = count - 1; last >= 0; last -= endings[last].length)
        enough = fmax(enough, endings[last].chains[endings[last].length - 1].bytes);
    double too_little = 0;
    for (int round = 0; round < BISECTIONS; round++) {
        const double cap = (too_little + enough) / 2;
        if (cut(endings, count, cap) <= allowed)
            enough = cap;
        else
            too_little = cap;
    }
    cut(endings, count, enough);
}

const int64_t *choose_chains(compiler *c) {
    ending *endings = c->host->pool_allocate(c->scratch, c->step_count, sizeof *endings);
    int64_t *lengths = c->host->pool_allocate(c->scratch, c->step_count, sizeof *lengths);
    step_facts *facts = c->host->pool_allocate(c->scratch, c->step_count, sizeof *facts);
    if (!endings || !lengths || !facts) {
        compiler_ok(c, NNC_ERROR_NO_MEMORY);
        return NULL;
    }
    estimate_all(c, facts, endings);
    cut_thriftily(c, endings);
    for (int64_t last = (int64_t)c->step_count - 1; last >= 0; last -= endings[last].length)
        lengths[last + 1 - endings[last].length] = endings[last].length;
    return lengths;
}
