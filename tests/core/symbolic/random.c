/* Random graphs whose batch, height and width are open, each run at many shapes. Sizes are small,
 * so that they are often equal by chance.
 *
 *   NNCORE_RANDOM_COUNT    how many graphs
 *   NNCORE_RANDOM_SEED     the first one's seed */
#include "stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUICK_COUNT = 150, STREAM_LENGTH = 24, MODEL_SIZE = 8192 };

/* Each takes the image X to the image Y, both of four channels. E is an earlier image, and a $
 * makes a name the layer's own. */
static const char *const layers[] = {
    "Y = Conv X <4,4,3,3> <4> pads=1,1,1,1;",
    "Y = Conv X <4,1,3,3> group=4 pads=2,2,2,2;",
    "Y = Conv X <4,4,3,3> strides=2,1 auto_pad=SAME_UPPER;",
    "p$ = Pad X [0,0,1,1,0,0,0,1]; Y = Conv p$ <4,4,2,3> strides=1,2;",
    "Y = ConvTranspose X <4,4,2,2> strides=2,2;",
    "Y = MaxPool X kernel_shape=2,2 strides=2,2 pads=1,1,0,0 ceil_mode=1;",
    "Y = AveragePool X kernel_shape=3,3 strides=3,3 pads=1,1,1,1;",
    "Y = Transpose X perm=0,1,3,2;",
    "Y = Slice X [0] [5] [2];",
    "Y = Slice X [-4,0] [99,99] [2,3] [1,2];",
    "Y = Concat X X axis=3;",
    "Y = Tile X [1,1,2,1];",
    "m$ = GlobalAveragePool X; g$ = Sigmoid m$; Y = Mul X g$;",
    "Y = InstanceNormalization X <4> <4> epsilon=0.1;",
    "s$ = Shape E; r$ = Resize X _ _ s$; Y = Add r$ E;",
    "s$ = Shape X start=2; r$ = Mod s$ [3,4]; m$ = Sub [3,4] r$; p$ = Concat [0,0,0,0,0,0] m$ "
    "axis=0; "
    "Y = Pad X p$;",
    "s$ = Shape X; t$ = Transpose X perm=0,1,3,2; Y = Reshape t$ s$;",
    "s$ = Shape X; w$ = Gather s$ #3; r$ = Range #0 w$ #1; f$ = Cast r$ to=1; c$ = Cos f$; Y = Add "
    "X c$;",
    "s$ = Shape X; h$ = Gather s$ #2; f$ = Cast h$ to=1; q$ = Sqrt f$; c$ = Conv X <4,4,1,1>; Y = "
    "Div c$ q$;",
    "s$ = Shape X; h$ = Gather s$ #2; w$ = Gather s$ #3; c$ = Less h$ w$; "
    "Y = If c$ then_branch={ a$ = Neg X; out a$; } else_branch={ b$ = Transpose X perm=0,1,3,2; "
    "out b$; };",
    "m$ = ReduceMean X keepdims=0; c$ = Less m$ 100; "
    "Y = If c$ then_branch={ a$ = Tanh X; out a$; } else_branch={ b$ = Neg X; out b$; };",
    "s$ = Shape X start=3; a$ = Abs X; m$ = ReduceMax a$ keepdims=0; z$ = Less m$ 0; k$ = Cast z$ "
    "to=7; "
    "e$ = Add s$ k$; p$ = Pad X [0,0,0,1,0,0,0,0]; Y = Slice p$ [0] e$ [3];",
    "t$ = Transpose X perm=0,2,3,1; h$ = MatMul t$ <4,4>; l$ = Gather h$ [-1] axis=2; "
    "Y = Transpose l$ perm=0,3,1,2;",
    "s$ = Shape X; f$ = Reshape X [0,2,2,-1]; q$ = Transpose f$ perm=0,1,3,2; p$ = MatMul q$ f$; "
    "w$ = Softmax p$; o$ = MatMul w$ q$; t$ = Transpose o$ perm=0,1,3,2; Y = Reshape t$ s$;",
    "s$ = Shape X; n$ = Gather s$ #2; r$ = Range #0 n$ #1; u$ = Unsqueeze r$ [1]; c$ = LessOrEqual "
    "r$ u$; "
    "k$ = Transpose X perm=0,1,3,2; p$ = MatMul X k$; m$ = Where c$ p$ -1e38; w$ = Softmax m$; Y = "
    "MatMul w$ X;",
    "m$ = ReduceMean X [3]; d$ = Sub X m$; s$ = Mul d$ d$; v$ = ReduceMean s$ [3]; e$ = Add v$ "
    "0.1; "
    "r$ = Sqrt e$; Y = Div d$ r$;",
};

static void write_model(test_random *random, char *text) {
    const int64_t count = random_int(random, 1, 5);
    char *end = text + MODEL_SIZE;
    text += snprintf(text, MODEL_SIZE, "in x0:float32:n,4,h,w; ");
    for (int64_t i = 0; i < count; i++) {
        const int64_t earlier = random_int(random, 0, i);
        for (const char *c = layers[random_int(random, 0, NNC_COUNT(layers) - 1)]; *c; c++) {
            const bool is_image = strchr("XYE", *c) && strchr(" ;", c[1]);
            if (is_image)
                text += snprintf(text, (size_t)(end - text), "x%" PRId64,
                                 *c == 'E' ? earlier : i + (*c == 'Y'));
            else if (*c == '$')
                text += snprintf(text, (size_t)(end - text), "_%" PRId64, i);
            else
                *text++ = *c;
        }
        *text++ = ' ';
    }
    snprintf(text, (size_t)(end - text), "out x%" PRId64 ";", count);
}

/* The first shapes of some streams are square, or all multiples of one number. */
static void pick_shapes(test_random *random, nnc_shape *shapes) {
    const int64_t batch = random_int(random, 1, 2), unit = random_int(random, 1, 4);
    const bool are_square = random_int(random, 0, 2) == 0;
    for (int i = 0; i < STREAM_LENGTH; i++) {
        const bool is_early = i < STREAM_LENGTH / 4;
        int64_t *dims = (shapes[i] = NNC_SHAPE(batch, 4, 0, 0), shapes[i].dims);
        for (int axis = 2; axis < 4; axis++)
            dims[axis] =
                is_early ? unit * random_int(random, 2, 12 / unit) : random_int(random, 0, 12);
        dims[3] = is_early && are_square ? dims[2] : dims[3];
        dims[0] = i > 3 * STREAM_LENGTH / 4 ? random_int(random, 1, 4) : batch;
    }
}

static uint64_t from_environment(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

TEST(random_graphs_match_the_reference_at_every_shape) {
    nnc_runtime *runtime = test_runtime(NULL);
    const uint64_t first = from_environment("NNCORE_RANDOM_SEED", 1);
    const uint64_t count = from_environment("NNCORE_RANDOM_COUNT", QUICK_COUNT);
    uint64_t with_templates = 0, instantiated = 0;
    for (uint64_t seed = first; seed - first < count; seed++) {
        test_random random = {seed};
        char model[MODEL_SIZE];
        nnc_shape shapes[STREAM_LENGTH];
        write_model(&random, model);
        pick_shapes(&random, shapes);
        const stream_result result = run_stream(runtime, model, shapes, STREAM_LENGTH);
        if (!result.agrees)
            printf("    with seed %" PRIu64 "\n", seed);
        CU_ASSERT(result.agrees);
        with_templates += result.instantiated > 0;
        instantiated += result.instantiated;
    }
    printf("%" PRIu64 " of %" PRIu64 " graphs used templates, %" PRIu64 " times ", with_templates,
           count, instantiated);
    CU_ASSERT(with_templates >= count * 9 / 10);
    nnc_runtime_destroy(runtime);
}
