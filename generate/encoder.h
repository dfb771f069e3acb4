/* An encoder, and the keys and values that the decoder's cross-attention makes of its output.
 *
 * Those come from the export's first-step decoder, cut down to those outputs, so that its other
 * weights are never packed. The decoder reads them where they were written. */
#ifndef GENERATE_ENCODER_H
#define GENERATE_ENCODER_H

#include "decoder.h"

typedef struct encoder {
    network net;
    network cross; /* has no graph if the decoder needs none */
    size_t input;
    nnc_tensor declared; /* that input, before it was given a shape */
    decoder *reader;
} encoder;

/* Borrows the folder and the decoder. Release the encoder whatever the outcome. */
nnc_status encoder_load(encoder *self, nnc_runtime *runtime, const folder *export, decoder *reader);
void encoder_release(encoder *self);

/* Runs, and lends the results to the decoder. With no `data` it only compiles. */
nnc_status encoder_run(encoder *self, const nnc_shape *shape, const void *data);

#endif
