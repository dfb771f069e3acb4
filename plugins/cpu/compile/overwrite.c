/* Which inputs a task's output may be written over. */
#include "cpu/compile/chain.h"

const storage *in_place_storage(const step *s) {
    if (!s->in_place || !s->operands[s->in_place].storage)
        return NULL;
    const storage *input = s->operands[s->in_place].storage;
    view overlaid = s->operands[0];
    overlaid.storage = s->operands[s->in_place].storage;
    for (int i = 1; i < s->operand_count; i++) {
        const view *other = &s->operands[i];
        const bool same_rows = i == s->in_place || (i != 1 && other->shape.rank > 0);
        if (other->storage == input && !(same_rows && view_equal(other, &overlaid)))
            return NULL;
    }
    return s->operands[0].type == s->operands[s->in_place].type ? input : NULL;
}

static bool read_only_by_rows(const compiler *c, int64_t first, int64_t last,
                              const storage *input) {
    for (int64_t i = first; i <= last; i++)
        for (int k = 1; k < c->steps[i]->operand_count; k++) {
            const view *operand = &c->steps[i]->operands[k];
            if (operand->storage == input &&
                !(takes_by_rows(c->steps[i], k) && view_follows_rows(operand)))
                return false;
        }
    return true;
}

bool chain_may_overwrite(const compiler *c, int64_t last) {
    const view *output = &c->steps[last]->operands[0];
    return c->threads == 1 && output->storage->writer_count == 1 && output->storage->images == 1 &&
           view_follows_rows(output);
}

const storage *overwritable_input(const compiler *c, int64_t first, int64_t last) {
    const step *final = c->steps[last];
    const storage *output = final->operands[0].storage;
    if (first == last) {
        const storage *input = output->writer_count == 1 ? in_place_storage(final) : NULL;
        return input && input->last_user == last ? input : NULL;
    }
    if (!chain_may_overwrite(c, last))
        return NULL;
    const storage *largest = NULL;
    for (int64_t i = first; i <= last; i++)
        for (int k = 1; k < c->steps[i]->operand_count; k++) {
            const storage *input = c->steps[i]->operands[k].storage;
            if (input && input->last_user == i &&
                is_replaceable(input, largest ? largest : output, first, last) &&
                read_only_by_rows(c, first, last, input))
                largest = input;
        }
    return largest;
}
