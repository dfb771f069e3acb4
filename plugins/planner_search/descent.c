/* Each decision puts a piece on the floor of a valley; if that fails, the piece is banned from that
 * floor. A failure is explained by a stretch of sections, and moves elsewhere are not to blame for
 * it, so backing out skips their alternatives. */
#include "descent.h"

#include <math.h>

enum { STEPS_PER_PREFERENCE = 12, CONCESSIONS = 7, CONCESSION_PATIENCE = 30 };

#define PREFERENCE_NOISE 0.3F

typedef enum move_kind { CHOSEN_PIECE, FORCED_PIECE, BAN, RISE } move_kind;

typedef struct move {
    move_kind kind;
    piece *subject;
    uint64_t before; /* the floor, or where the piece was banned */
    time_span span;
    time_span reason; /* the sections that the move rests on */
} move;

static bool fail(descent *search, time_span conflict, time_span blamed) {
    for (uint32_t at = blamed.begin; at < blamed.end; at++)
        search->line->sections[at].weight += 1.0F / (float)(blamed.end - blamed.begin);
    search->conflict = conflict;
    return false;
}

static bool lift(descent *search, time_span span, uint64_t floor) {
    const uint32_t overfull = skyline_set_floor(search->line, span, floor);
    const time_span here = {overfull, overfull + 1};
    return overfull == NO_INDEX || fail(search, here, here);
}

static bool same_span(const piece *a, const piece *b) {
    return a->span.begin == b->span.begin && a->span.end == b->span.end;
}

/* The pieces of one lifetime are neighbours. */
static piece *first_twin(const skyline *line, piece *one) {
    while (one > line->pieces && same_span(one - 1, one))
        one--;
    return one;
}

static bool is_twin(const skyline *line, const piece *twin, const piece *one) {
    line->work->steps++;
    return twin < line->pieces + line->piece_count && same_span(twin, one);
}

static void ban(descent *search, piece *one, uint64_t floor, time_span reason) {
    search->moves[search->depth++] = (move){BAN, one, one->banned_at, one->span, reason};
    one->banned_at = floor;
    skyline_touch(search->line, one->span);
}

static bool place(descent *search, piece *one, uint64_t floor, move_kind kind) {
    skyline *line = search->line;
    search->moves[search->depth++] = (move){kind, one, floor, one->span, one->span};
    search->unplaced--;
    skyline_mark(line, one, true);
    one->offset = align_offset(floor, one->alignment);
    /* A twin that cannot lie under this piece cannot lie right on it, as the two could swap. */
    if (line->uniform && kind == CHOSEN_PIECE)
        for (piece *twin = first_twin(line, one); is_twin(line, twin, one); twin++)
            if (!twin->placed && twin->banned_at == floor)
                ban(search, twin, floor + one->size, one->span);
    return lift(search, one->span, one->offset + one->size);
}

static time_span with_sides(const valley *low) {
    return (time_span){low->span.begin - (low->left != WALL), low->span.end + (low->right != WALL)};
}

static bool take_forced_move(descent *search, const valley *low) {
    /* A piece that reaches from wall to wall can be moved to the bottom of any packing. */
    if (low->spanning != NO_INDEX) {
        piece *one = &search->line->pieces[low->spanning];
        return one->banned_at == low->floor ? fail(search, low->span, (time_span){0})
                                            : place(search, one, low->floor, FORCED_PIECE);
    }
    /* So could a banned piece be, into a gap that holds it. */
    const uint64_t level = least_bytes(low->left, low->right);
    if (low->lowest_banned_top <= level)
        return fail(search, with_sides(low), low->span);
    search->moves[search->depth++] = (move){RISE, NULL, low->floor, low->span, with_sides(low)};
    return lift(search, low->span, level);
}

/* A point for each side of the valley that a piece touches, and three if it is level with it. */
static int snug_sides(const piece *one, const valley *low) {
    const uint64_t top = low->floor + one->size;
    return (one->span.begin == low->span.begin) * (top == low->left ? 3 : 1) +
           (one->span.end == low->span.end) * (top == low->right ? 3 : 1);
}

static piece *best_cover(const descent *search, const valley *low, uint32_t at) {
    const skyline *line = search->line;
    piece *first = line->pieces + line->sections[low->span.begin].first_piece;
    const piece *end = line->pieces + line->sections[at + 1].first_piece;
    piece *best = first;
    float best_merit = -INFINITY;
    for (piece *one = first; one < end; one++) {
        if (one->span.end <= at || !fits_valley(one, low) || one->banned_at == low->floor)
            continue;
        const float merit = one->preference + search->snugness * (float)snug_sides(one, low);
        if (merit > best_merit) {
            best_merit = merit;
            best = one;
        }
    }
    line->work->steps += (uint64_t)(end - first);
    return best;
}

/* Makes one move. False, with the conflict set, if that or the state before it is hopeless. */
static bool advance(descent *search) {
    uint32_t at = 0;
    valley low;
    const float urgency = skyline_most_urgent(search->line, &at, &low);
    if (urgency == URGENCY_DEAD_END)
        return fail(search, with_sides(&low), (time_span){at, at + 1});
    if (urgency == URGENCY_FORCED)
        return take_forced_move(search, &low);
    return place(search, best_cover(search, &low, at), low.floor, CHOSEN_PIECE);
}

static void undo(descent *search, const move *made) {
    if (made->kind == BAN) {
        made->subject->banned_at = made->before;
        skyline_touch(search->line, made->span);
        return;
    }
    if (made->kind != RISE) {
        skyline_mark(search->line, made->subject, false);
        search->unplaced++;
    }
    skyline_set_floor(search->line, made->span, made->before);
}

/* Backs out to the latest choice that has a part in the conflict, and bans it. False if none. */
static bool retreat(descent *search) {
    while (search->depth > 0) {
        const move made = search->moves[--search->depth];
        undo(search, &made);
        if (made.span.end <= search->conflict.begin || search->conflict.end <= made.span.begin)
            continue;
        search->conflict = span_hull(search->conflict, made.reason);
        if (made.kind != CHOSEN_PIECE)
            continue;
        const piece *one = made.subject;
        for (piece *twin = first_twin(search->line, made.subject); is_twin(search->line, twin, one);
             twin++)
            if (!twin->placed && twin->size == one->size && twin->alignment == one->alignment)
                ban(search, twin, made.before, search->conflict);
        return true;
    }
    return false;
}

/* Long-lived pieces go first; size, and how full their time is, count by a random amount. */
static void draw_preferences(descent *search) {
    static const struct {
        float size;
        float fullness;
    } tastes[] = {{0.3F, 0}, {0.01F, 0}, {1, 0}, {0.3F, 20}};
    const size_t taste_count = NNC_COUNT(tastes);
    const skyline *line = search->line;
    effort *work = line->work;
    const size_t taste = (size_t)(effort_random(work) * (double)taste_count);
    const double snugness = effort_random(work);
    search->snugness = (float)(2 * snugness * effort_random(work));
    for (piece *one = line->pieces; one < line->pieces + line->piece_count; one++) {
        const uint32_t length = one->span.end - one->span.begin;
        uint64_t fullest = 0;
        for (uint32_t i = 0; tastes[taste].fullness > 0 && i < length; i++, work->steps++)
            fullest = most_bytes(fullest, line->sections[one->span.begin + i].unplaced);
        one->preference = logf((float)length) + tastes[taste].size * logf((float)one->size) +
                          tastes[taste].fullness * (float)fullest / (float)line->capacity +
                          PREFERENCE_NOISE * (float)effort_random(work);
    }
    work->steps += (uint64_t)STEPS_PER_PREFERENCE * line->piece_count;
}

static nnc_status persist(descent *search, uint64_t patience, verdict *outcome) {
    const planning *job = search->job;
    while (*outcome == UNDECIDED && patience > 0 && !effort_is_spent(search->line->work)) {
        NNC_TRY(job->host->pool_reserve(job->request->pool, &search->moves, &search->capacity,
                                        search->depth + 2 * (size_t)search->line->piece_count + 1,
                                        sizeof(move)));
        if (advance(search)) {
            *outcome = search->unplaced ? UNDECIDED : PACKED;
        } else {
            *outcome = retreat(search) ? UNDECIDED : IMPOSSIBLE;
            patience--;
        }
    }
    return NNC_OK;
}

nnc_status descend(descent *search, skyline *line, goal aim, verdict *outcome) {
    search->line = line;
    search->depth = 0;
    search->unplaced = line->piece_count;
    skyline_clear(line, aim.capacity);
    draw_preferences(search);
    *outcome = UNDECIDED;
    NNC_TRY(persist(search, aim.patience, outcome));
    for (int shift = CONCESSIONS - 1; shift >= 0 && *outcome == UNDECIDED; shift--) {
        const uint64_t more = aim.capacity + ((aim.utmost - aim.capacity) >> shift);
        if (more == line->capacity)
            continue;
        line->capacity = more;
        skyline_touch(line, (time_span){0, line->section_count});
        NNC_TRY(persist(search, CONCESSION_PATIENCE, outcome));
        /* Bans from the smaller capacity still stand, so this proves nothing. */
        if (*outcome == IMPOSSIBLE) {
            *outcome = UNDECIDED;
            break;
        }
    }
    return NNC_OK;
}
