/* If, where only a run can tell the condition. */
#include "exec/stages/tree.h"
#include "ir/control.h"

/* A branch may be meant for other input shapes. Its failure then is left to a run that takes it. */
static nnc_status infer_both(stages *self, stage *s, control_state *c) {
    nnc_status statuses[2];
    run_value *outputs[] = {c->outputs, c->inputs};
    for (uint8_t truth = 0; truth < 2; truth++) {
        const nnc_graph *branch = NULL;
        NNC_TRY(
            control_branch(c->node, c->operands[0].type, &c->operands[0].shape, &truth, &branch));
        statuses[truth] = run_body(self, s, branch, NULL, outputs[truth]);
        if (statuses[truth] == NNC_ERROR_NO_MEMORY)
            return NNC_ERROR_NO_MEMORY;
        if (statuses[truth] == NNC_ERROR_NO_FIT && !self->has_run)
            self->partial = true;
    }
    if (statuses[0] == STATUS_DEFERRED || statuses[1] == STATUS_DEFERRED)
        return STATUS_DEFERRED;
    if (statuses[0] != NNC_OK && statuses[1] != NNC_OK)
        return statuses[1];
    for (uint32_t i = 0; i < c->node->output_count; i++) {
        c->results[i] = outputs[statuses[0] != NNC_OK][i];
        value_blur(&c->results[i], &outputs[statuses[1] == NNC_OK][i]);
    }
    return NNC_OK;
}

nnc_status run_if(stages *self, stage *s, control_state *c) {
    if (self->inferring)
        return infer_both(self, s, c);
    const run_value *condition = &c->operands[0];
    const nnc_graph *branch = NULL;
    NNC_TRY(control_branch(c->node, condition->type, &condition->shape, condition->data, &branch));
    NNC_TRY(run_body(self, s, branch, NULL, c->outputs));
    memcpy(c->results, c->outputs, c->node->output_count * sizeof *c->results);
    return NNC_OK;
}
