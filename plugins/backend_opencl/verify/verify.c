/* Runs a dispatch on seeded inputs, and compares a sample of its output with known results. */
#include "verify/verify.h"

#include "verify/known.h"

#include <float.h>
#include <inttypes.h>

enum { SAMPLES = 192 };

static const known_kernel *known_for(const char *name) {
    for (const known_kernel *k = known_images; k->name; k++)
        if (strcmp(k->name, name) == 0)
            return k;
    const known_kernel *k = known_dense;
    while (strcmp(k->name, name) != 0)
        k++;
    return k;
}

/* As the output's type holds it. */
static double as_stored(double value, int type) {
    if (nnc_type_is_float(type))
        return value;
    if (type == AS_BOOL)
        return value != 0;
    const int64_t whole = fabs(value) < 0x1p62 ? (int64_t)value : 0;
    return type == AS_UCHAR ? (uint8_t)whole : type == AS_CHAR ? (int8_t)whole : (double)whole;
}

static double value_at(const probe *p, double sum) {
    return as_stored(p->then ? apply_activation(p->then, sum) : sum, p->type);
}

/* An error in the sum counts for as much as the activation makes of it. Where that cannot be told,
 * as beside a pole, any result will do. */
static bool is_acceptable(const probe *p, double got) {
    const bool half = p->type == AS_HALF;
    const double slack = isfinite(p->sum) ? p->slack + 1e-4 * sqrt(p->squares) : 0;
    const double wanted = value_at(p, p->sum);
    if (got == wanted || (isnan(got) && isnan(wanted)) || !isfinite(slack))
        return true;
    const double swing =
        fabs(value_at(p, p->sum - slack) - wanted) + fabs(value_at(p, p->sum + slack) - wanted);
    if (slack > 0 && p->then &&
        (fabs(p->sum) < 2 * slack || (isfinite(wanted) && !isfinite(swing))))
        return true;
    if (fabs(wanted) + (isfinite(swing) ? swing : 0) > (half ? 65000 : FLT_MAX / 2) &&
        fabs(got) > 60000)
        return (got > 0) == (wanted > 0);
    const double rounding = !nnc_type_is_float(p->type) ? 0
                            : half                      ? 2e-3 * fabs(wanted) + 1e-4
                                                        : 1e-4 * fabs(wanted) + 1e-5;
    return fabs(got - wanted) <= 2 * swing + rounding;
}

/* Drivers refuse some launches that their limits allow. */
static nnc_status run_once(const scratch *s, const launch *l, cl_kernel kernel) {
    static const uint64_t offsets[MAX_ARGUMENTS] = {0};
    const backend *b = s->dispatch->backend;
    NNC_TRY(dispatch_set_arguments(s->dispatch, kernel, s->memory, offsets));
    nnc_status status = dispatch_enqueue(s->dispatch, l, kernel, s->queue, NULL);
    if (status == NNC_OK)
        status = CL_CALL(b, clFinish, s->queue);
    return status == NNC_OK
               ? NNC_OK
               : b->host->explain(NNC_ERROR_UNSUPPORTED, "%s does not launch", s->dispatch->kernel);
}

static nnc_status examine(scratch *s, const launch *l, cl_kernel kernel, bool *is_right) {
    const dispatch *d = s->dispatch;
    const known_kernel *known = known_for(d->kernel);
    const int output = (int)argument_count(d) - 1;
    probe p = {s, d->params};
    if (known->arrange)
        known->arrange(&p);
    NNC_TRY(scratch_upload(s));
    NNC_TRY(run_once(s, l, kernel));
    NNC_TRY(scratch_download(s));
    *is_right = true;
    for (int i = 0; i < SAMPLES && *is_right; i++) {
        p = (probe){s, d->params, p.random};
        known->work_out(&p);
        const double got = dense_at(&p, output, p.type, p.at);
        *is_right = is_acceptable(&p, got);
        if (!*is_right)
            d->backend->host->log(d->backend->host, NNC_LOG_INFO,
                                  "element %" PRId64 " of %s is %g, not %g", p.at, d->kernel, got,
                                  value_at(&p, p.sum));
    }
    return NNC_OK;
}

static nnc_status judge(const dispatch *d, const launch *l, bool *is_right) {
    cl_kernel kernel = NULL;
    scratch s;
    NNC_TRY(dispatch_create_kernel(d, l, &kernel));
    nnc_status status = scratch_begin(&s, d);
    if (status == NNC_OK)
        status = examine(&s, l, kernel, is_right);
    scratch_end(&s);
    d->backend->cl.clReleaseKernel(kernel);
    return status;
}

nnc_status verify_launch(const dispatch *d, const launch *l) {
    backend *b = d->backend;
    char build_options[BUILD_OPTIONS_SIZE];
    if (!b->options.verify)
        return NNC_OK;
    const char *name = dispatch_program(d, l, build_options);
    verdict found = verdict_recall(b, name, build_options, l->group);
    if (found == VERDICT_NONE) {
        bool is_right = false;
        const nnc_status status = judge(d, l, &is_right);
        b->fault_count += status == NNC_ERROR_UNSUPPORTED;
        NNC_TRY(status);
        found = is_right ? VERDICT_RIGHT : VERDICT_WRONG;
        b->host->log(b->host, NNC_LOG_INFO, "checked kernel %s: it is %s", name,
                     is_right ? "right" : "wrong");
        NNC_TRY(verdict_keep(b, name, build_options, l->group, found));
    }
    b->fault_count += found == VERDICT_WRONG;
    return found == VERDICT_RIGHT
               ? NNC_OK
               : b->host->fail(NNC_ERROR_UNSUPPORTED,
                               "the driver's build of %s.cl gives wrong results", name);
}
