/* Collects traces by site and by form, and keeps the templates that they give. */
#include "compile/symbolic/templates.h"

#include "base/error.h"
#include "base/key_map.h"
#include "compile/passes.h"
#include "compile/symbolic/template.h"
#include "ir/build.h"

#include <stdio.h>

enum {
    MOST_TRACES = 48,             /* at one site, so that one without templates stops trying */
    LARGEST_KEPT_INPUT = 4 << 20, /* bytes */
};

/* The traces of one form. */
typedef struct form {
    LIST(const trace *) traces;
    graph_template *template; /* NULL until they give one */
    struct form *next;
} form;

/* A place in a model at which stages are made: see stage_site(). */
typedef struct site {
    form *forms; /* the latest to be of use first */
    int trace_count;
} site;

struct template_set {
    const compiler *compiler;
    nnc_pool *pool;
    bool is_started;
    _Atomic uint64_t bytes; /* of traces, templates and kept graphs */
    uint64_t capacity;      /* past which it learns no more */
    key_map site_keys;
    LIST(site) sites;
    LIST(nnc_graph *) kept;
    uint64_t specialized, instantiated;
    char obstacle[256];
};

nnc_status templates_create(const compiler *owner, template_set **result) {
    nnc_pool *pool = NULL;
    template_set *self = *result = pool_create_with(compiler_allocator(owner), sizeof *self, &pool);
    if (!self)
        return NNC_ERROR_NO_MEMORY;
    self->compiler = owner;
    self->pool = pool;
    const nnc_pass *particular = NULL;
    NNC_TRY(passes_find_particular(owner, pool, &particular));
    self->capacity = particular ? 0 : compiler_shape_cache(owner) / 2;
    if (particular)
        snprintf(self->obstacle, sizeof self->obstacle, "pass '%s' must see every shape",
                 particular->name);
    else if (self->capacity == 0)
        snprintf(self->obstacle, sizeof self->obstacle, "memory.shape_cache has no room");
    return NNC_OK;
}

void templates_start(template_set *self) {
    self->is_started = true;
}

void templates_destroy(template_set *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->sites.count; i++) {
        for (const form *f = self->sites.items[i].forms; f; f = f->next) {
            for (size_t k = 0; k < f->traces.count; k++)
                pool_destroy(f->traces.items[k]->pool);
            pool_destroy(f->template ? f->template->pool : NULL);
        }
    }
    for (size_t i = 0; i < self->kept.count; i++) {
        working_graph_of(self->kept.items[i])->is_kept = false;
        graph_destroy_working(self->kept.items[i]);
    }
    pool_destroy(self->pool);
}

uint64_t templates_footprint(const template_set *self) {
    return self->bytes;
}

template_tally templates_tally(const template_set *self) {
    return (template_tally){self->specialized, self->instantiated, self->obstacle};
}

/* NULL for one that has no trace yet. */
static site *find_site(const template_set *self, const stage_request *request) {
    uint32_t number = 0;
    return self && key_map_find(&self->site_keys, stage_site(request), &number)
               ? &self->sites.items[number]
               : NULL;
}

bool templates_want_trace(template_set *self, const stage_request *request) {
    const site *where = find_site(self, request);
    return self && self->is_started && request->extent != INPUTS_ALONE &&
           self->bytes < self->capacity && (!where || where->trace_count < MOST_TRACES);
}

/* ---- Using ---- */

static nnc_status instantiate_first_fit(site *where, nnc_pool *scratch, stage_graph *stage) {
    for (form **link = &where->forms; *link; link = &(*link)->next) {
        form *f = *link;
        solution known;
        const nnc_status status = f->template ? template_solve(f->template, stage, scratch, &known)
                                              : NNC_ERROR_UNSUPPORTED;
        if (status == NNC_ERROR_UNSUPPORTED)
            continue;
        NNC_TRY(status);
        *link = f->next;
        f->next = where->forms;
        where->forms = f;
        return template_instantiate(f->template, &known, scratch, stage);
    }
    return NNC_OK;
}

nnc_status templates_instantiate(template_set *self, const stage_request *request,
                                 stage_graph *stage) {
    site *where = find_site(self, request);
    if (!where)
        return NNC_OK;
    nnc_pool *scratch = pool_create(compiler_allocator(self->compiler));
    const nnc_status status =
        scratch ? instantiate_first_fit(where, scratch, stage) : NNC_ERROR_NO_MEMORY;
    pool_destroy(scratch);
    self->instantiated += stage->is_from_template;
    return status;
}

/* ---- Learning ---- */

/* A stage reads constants of those before it, and so does every stage that is made from it. */
static nnc_status keep_graphs(template_set *self, const stage_graph *stage) {
    size_t count = self->kept.count;
    const stage_graph *end = stage;
    for (; end && !working_graph_of(end->working)->is_kept; end = end->earlier)
        count++;
    NNC_TRY(LIST_RESERVE(self->pool, &self->kept, count));
    for (; stage != end; stage = stage->earlier) {
        self->kept.items[self->kept.count++] = stage->working;
        working_graph_of(stage->working)->is_kept = true;
        self->bytes += pool_footprint(stage->working->pool);
    }
    return NNC_OK;
}

/* Such as the table from which each length takes its positions, so that it is not computed or
 * read from the file again each time. */
static nnc_status keep_inputs_of_folding(const graph_template *made) {
    for (size_t n = 0; n < made->nodes.count; n++) {
        const nnc_node *node = made->nodes.items[n].node;
        for (uint32_t i = 0; nnc_tensor_is_constant(node->outputs[0]) && i < node->input_count;
             i++) {
            const nnc_tensor *x = node->inputs[i];
            if (x && !tensor_varies(made, x) && nnc_tensor_bytes(x) <= LARGEST_KEPT_INPUT)
                NNC_TRY(keep_constant(x));
        }
    }
    return NNC_OK;
}

static void drop_trace(template_set *self, form *f, size_t index) {
    self->bytes -= pool_footprint(f->traces.items[index]->pool);
    pool_destroy(f->traces.items[index]->pool);
    f->traces.items[index] = f->traces.items[--f->traces.count];
}

/* The first template of a form has the latest stage as its prototype, and later ones keep that. If
 * the traces give none, one is dropped: the latest where the others gave a template, and otherwise
 * the first of the two. */
static nnc_status renew_template(template_set *self, form *f, const stage_graph *stage) {
    const size_t latest = f->traces.count - 1;
    graph_template *old = f->template, *made = NULL;
    const stage_graph *prototype =
        old ? old->prototype : pool_copy(stage->working->pool, stage, 1, sizeof *stage);
    nnc_status status = prototype
                            ? template_learn(prototype, old ? old->map : f->traces.items[latest],
                                             f->traces.items, f->traces.count, &made)
                            : NNC_ERROR_NO_MEMORY;
    if (status == NNC_OK)
        status = keep_inputs_of_folding(made);
    if (status == NNC_OK)
        status = keep_graphs(self, prototype);
    if (status != NNC_OK) {
        pool_destroy(made ? made->pool : NULL);
        drop_trace(self, f, old ? latest : 0);
        return status;
    }
    self->bytes += pool_footprint(made->pool) - (old ? pool_footprint(old->pool) : 0);
    pool_destroy(old ? old->pool : NULL);
    f->template = made;
    return NNC_OK;
}

static bool has_trace(const form *f, const trace *latest) {
    for (size_t k = 0; k < f->traces.count; k++) {
        const trace *other = f->traces.items[k];
        bool same = true;
        for (size_t i = 0; same && i < latest->numbers.count; i++)
            same = other->numbers.items[i] == latest->numbers.items[i];
        for (size_t i = 0; same && i < latest->tensors.count; i++)
            same = other->tensors.items[i].identity == latest->tensors.items[i].identity;
        if (same)
            return true;
    }
    return false;
}

/* Names the first tensor at which a trace parts from the one before it. */
static nnc_status explain_new_form(const trace *latest, const trace *other) {
    size_t i = 0;
    while (i + 1 < latest->tensors.count && i < other->tensors.count &&
           latest->tensors.items[i].form_so_far == other->tensors.items[i].form_so_far)
        i++;
    const nnc_tensor *tensor = latest->tensors.count ? latest->tensors.items[i].tensor : NULL;
    error_set(NNC_ERROR_UNSUPPORTED, "each size gives another graph, from '%s' on",
              tensor ? tensor->name : "");
    return tensor && tensor->producer ? graph_blame(NNC_ERROR_UNSUPPORTED, tensor->producer)
                                      : NNC_ERROR_UNSUPPORTED;
}

/* Takes over the trace, and sets it to NULL, if it is new. */
static nnc_status add_trace(template_set *self, site *where, const stage_graph *stage,
                            trace **latest) {
    form *f = where->forms;
    while (f && !(f->traces.count && f->traces.items[0]->form == (*latest)->form))
        f = f->next;
    if (f && has_trace(f, *latest))
        return NNC_OK;
    if (!f) {
        if (!(f = pool_copy(self->pool, &(form){.next = where->forms}, 1, sizeof *f)))
            return NNC_ERROR_NO_MEMORY;
        where->forms = f;
    }
    NNC_TRY(LIST_PUSH(self->pool, &f->traces, *latest));
    self->bytes += pool_footprint((*latest)->pool);
    where->trace_count++;
    *latest = NULL;
    if (f->traces.count > 1)
        return renew_template(self, f, stage);
    return f->next && f->next->traces.count
               ? explain_new_form(f->traces.items[0], f->next->traces.items[0])
               : NNC_OK;
}

static nnc_status learn(template_set *self, const stage_request *request,
                        const stage_graph *stage) {
    uint32_t number = 0;
    NNC_TRY(LIST_RESERVE(self->pool, &self->sites, self->sites.count + 1));
    NNC_TRY(key_map_number(&self->site_keys, self->pool, stage_site(request), &number));
    self->sites.count = self->site_keys.count;
    if (working_graph_of(stage->working)->is_particular)
        return error_set(NNC_ERROR_UNSUPPORTED, "a plugin has decomposed a node");
    trace *latest = NULL;
    NNC_TRY(trace_stage(stage, &latest));
    const nnc_status status = add_trace(self, &self->sites.items[number], stage, &latest);
    pool_destroy(latest ? latest->pool : NULL);
    return status;
}

nnc_status templates_learn(template_set *self, const stage_request *request, stage_graph *stage) {
    working_graph_of(stage->working)->reads = NULL;
    if (!self)
        return NNC_OK;
    if (self->is_started && request->extent != INPUTS_ALONE)
        self->specialized++;
    const nnc_status status = stage->transcript ? learn(self, request, stage) : NNC_OK;
    if (status != NNC_ERROR_UNSUPPORTED)
        return status;
    snprintf(self->obstacle, sizeof self->obstacle, "%s", nnc_last_error());
    runtime_log(stage->working->model->runtime, NNC_LOG_DEBUG, "no template: %s", self->obstacle);
    return NNC_OK;
}
