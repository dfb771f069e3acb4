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
    int64_t last, bands;
    demand *demands; /* room for every operand of the longest chain */
    int demand_count;
    int64_t start_by; /* every writer of a ring must be in the chain */
    double work, weight_reads, weight_bytes;
    double live_bytes, ring_bytes, scratch_bytes;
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
    return fmin(fmax((x - low) / (high - low), 0), 1);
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
static void add_demands(draft *d, const step *s, row_range tile_rows, row_range border,
                        bool exact) {
    const int64_t height = step_height(s);
    for (int k = 1; k < s->operand_count; k++) {
        const view *v = &s->operands[k];
        if (!v->storage)
            continue;
        demand *input = demand_for(d, v->storage);
        input->by_rows = input->by_rows && takes_by_rows(s, k) && view_follows_rows(v);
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

/* Whether a step can run tile by tile, in a chain that ends with `last`. */
static bool can_be_tiled(const step *s, const step *last) {
    return s->kind->run_rows && takes_by_rows(s, 0) && !s->kind->begin && step_height(s) >= 2 &&
           step_height(s) <= INT32_MAX && step_height(s) / s->tile_height <= MOST_TILES &&
           s->operands[0].shape.dims[AXIS_N] == last->operands[0].shape.dims[AXIS_N];
}

/* `border` is the rows that are computed twice where two bands meet. */
static void add_costs(draft *d, const step *s, row_range border, bool whole) {
    const view *out = &s->operands[0];
    const int64_t height = step_height(s);
    const double repeated = (double)(greater(border.end - border.begin, 0) * (d->bands - 1));
    const double tiles = (double)(out->shape.dims[AXIS_N] * d->bands *
                                  divide_up(divide_up(height, d->bands), s->tile_height));
    d->work += s->cycles * (1 + repeated / (double)height) + tiles * d->c->costs->chain_tile;
    /* A ring's reader has counted traffic that there will not be. */
    d->work += whole ? traffic(d->c, out) : -traffic(d->c, out);
    for (int k = 1; k < s->operand_count; k++)
        d->work += traffic(d->c, &s->operands[k]);
    d->weight_reads += (tiles - 1) * (double)s->weight_bytes;
    d->weight_bytes += (double)s->weight_bytes;
    d->scratch_bytes = fmax(d->scratch_bytes, (double)s->scratch_bytes);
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
    if (!can_be_tiled(s, d->c->steps[d->last]))
        return false;
    demand *wanted = demand_for(d, out->storage);
    const bool read = wanted->held.begin != INT64_MAX || !wanted->by_rows;
    const bool whole = escapes(out->storage, position, d->last);
    if (read && !(wanted->by_rows && view_follows_rows(out)))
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
    add_demands(d, s, (row_range){greater(head - s->tile_height, 0), head}, border,
                whole || wanted->same_rows);
    add_costs(d, s, border, whole);
    return true;
}

static double overwritten_bytes(const compiler *c, int64_t first, int64_t last) {
    const storage *output = c->steps[last]->operands[0].storage;
    return !output->external && overwritable_input(c, first, last) ? (double)output->bytes : 0;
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
    const double cached = d->ring_bytes + d->weight_bytes + d->scratch_bytes;
    const double overflow = ramp(cached / (double)c->cpu->l2_bytes, 0.6, 0.6 + 2.0 / 3);
    const double work = d->work + d->weight_reads * (c->costs->near_weight_byte +
                                                     overflow * c->costs->distant_weight_byte);
    const double workspace = (double)lesser(items, c->threads) * (d->ring_bytes + d->scratch_bytes);
    return (estimate){(float)(work * share + (c->threads > 1 ? c->costs->barrier : 0)),
                      (float)(d->live_bytes + workspace - overwritten_bytes(c, first, d->last))};
}

static estimate estimate_alone(const compiler *c, int64_t position, double live_bytes) {
    const step *s = c->steps[position];
    const double threads = (double)clamped(s->parts, 1, c->threads);
    double work = s->cycles;
    for (int k = 0; k < s->operand_count; k++)
        work += traffic(c, &s->operands[k]);
    return (estimate){(float)(work / threads + (threads > 1 ? c->costs->barrier : 0)),
                      (float)(live_bytes + threads * (double)s->scratch_bytes -
                              overwritten_bytes(c, position, position))};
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

/* The chains that end with one step, by their length less one. */
typedef struct ending {
    estimate chains[LONGEST_CHAIN];
    int64_t count;
    double fastest; /* time for all steps up to here, under the cap being tried */
    int64_t length; /* of the last chain in that cut */
} ending;

/* Grows a chain backwards from the step `last`, for as long as steps can join it. */
static void estimate_chains(const compiler *c, int64_t last, double live_bytes, ending *e) {
    demand demands[LONGEST_CHAIN * STEP_OPERANDS];
    draft d = {.c = c,
               .last = last,
               .bands = band_count_for(c, c->steps[last]),
               .demands = demands,
               .start_by = last,
               .live_bytes = live_bytes};
    if (!prepend(&d, last))
        return;
    for (int64_t first = last - 1; first >= 0 && last - first < LONGEST_CHAIN; first--) {
        d.live_bytes += bytes_turning(c->steps[first], first, false);
        if (!prepend(&d, first))
            return;
        e->chains[e->count++] = estimate_chain(&d, first);
    }
}

static void estimate_all(const compiler *c, ending *endings) {
    double live = 0;
    for (int64_t last = 0; last < (int64_t)c->step_count; last++) {
        ending *e = &endings[last];
        live += bytes_turning(c->steps[last], last, true);
        e->chains[0] = estimate_alone(c, last, live);
        e->count = 1;
        if (takes_by_rows(c->steps[last], 0))
            estimate_chains(c, last, live, e);
        live -= bytes_turning(c->steps[last], last, false);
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
    if (!endings || !lengths) {
        compiler_ok(c, NNC_ERROR_NO_MEMORY);
        return NULL;
    }
    estimate_all(c, endings);
    cut_thriftily(c, endings);
    for (int64_t last = (int64_t)c->step_count - 1; last >= 0; last -= endings[last].length)
        lengths[last + 1 - endings[last].length] = endings[last].length;
    return lengths;
}
