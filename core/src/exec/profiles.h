/* A model compiled for each of its shape profiles: all that its contexts share. */
#ifndef CORE_EXEC_PROFILES_H
#define CORE_EXEC_PROFILES_H

#include "exec/stages/stages.h"

typedef struct profile_set {
    compiler *compiler;
    template_set *templates;
    size_t count;
    executable **executables;
    /* For each profile that runs in stages, those of the graph's own context; else NULL. Its
     * executable then has only inputs. */
    stages **staged;
} profile_set;

/* Compiles and plans for one set of shapes, and packs nothing. Sets `tree` only if the model runs
 * in stages; branches and loops are compiled ahead only for a profile. The caller owns both
 * results, even after a failure. */
nnc_status profile_compile(const profile_set *self, const nnc_shape *input_shapes, bool is_profile,
                           executable **exe, stages **tree);

/* Makes room for `capacity` profiles. Call profiles_end() even after a failure. */
nnc_status profiles_begin(profile_set *self, compiler *owner, size_t capacity);
/* Its contexts go first. */
void profiles_end(profile_set *self);

/* Compiles the next. */
nnc_status profiles_add(profile_set *self, const nnc_shape *input_shapes);
/* Packs the weights and prepares the tasks. See executable_prepare_and_store() for `compiling`. */
nnc_status profiles_prepare(profile_set *self, bool compiling);

/* As far as they are known before a run. */
const port_list *profiles_ports(const profile_set *self, size_t index);

#endif
