/* The state that a context carries from one run to the next (see ir/state.h).
 *
 * Each value has two rooms. A run reads one and writes the other, and they change places only once
 * it has succeeded. So nothing is copied, and a run that fails leaves the state as it was.
 * A cache to which a run only appends needs just one room, in which it lies with entries to spare
 * along its axis. */
#ifndef CORE_EXEC_CARRIED_H
#define CORE_EXEC_CARRIED_H

#include "base/pages.h"
#include "ir/graph.h"

typedef struct room {
    pages memory;
    size_t capacity;
} room;

typedef struct carried {
    nnc_tensor view; /* with its present shape */
    const nnc_tensor *declared;
    state_rule rule;
    model_state *model;
    nnc_shape initial_shape;
    int64_t spare;   /* the entries after those in use, along its axis */
    bool is_initial; /* neither run nor written since it was reset; `present` may hold anything */
    bool in_place;   /* the latest run wrote the next value over the present one */
    room present;
    room next;
} carried;

/* For the state at `index` of a main graph. Give it an initial shape before it is used. */
carried carried_begin(const nnc_graph *source, size_t index);
void carried_end(carried *self);

/* The shape that it has after a reset, and from now on if it is still initial. */
void carried_set_initial_shape(carried *self, const nnc_shape *shape);
void carried_reset(carried *self);

/* Makes `present` hold the value, at the start of a tensor of shape `held`. That is the value's own
 * shape, or for a cache one that is longer along its axis. */
nnc_status carried_realize(carried *self, const nnc_shape *held);
/* Checks that `next` describes a value that it can take, and makes room for `bytes`. */
nnc_status carried_expect(carried *self, const nnc_tensor *next, size_t bytes);
/* Instead, for a run that appends to `present`. */
void carried_expect_in_place(carried *self);
/* Takes the value that was expected, and has been written as the start of a `held`. */
void carried_advance(carried *self, const nnc_shape *shape, const nnc_shape *held);

nnc_status carried_write(carried *self, const nnc_shape *shape, const void *data, size_t size);
/* It grows along an axis, and is at least that long. */
void carried_truncate(carried *self, int64_t length);

#endif
