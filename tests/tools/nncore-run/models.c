#include "invoke.h"

/* Protocol buffers as C strings: nothing here encodes as a zero byte. */

static const char *nested(int field, const char *bytes) {
    const size_t length = strlen(bytes);
    if (length < 0x80)
        return scratch_format("%c%c%s", field << 3 | 2, (int)length, bytes);
    return scratch_format("%c%c%c%s", field << 3 | 2, (int)(length | 0x80), (int)(length >> 7),
                          bytes);
}

static const char *both(const char *first, const char *second) {
    return scratch_format("%s%s", first, second);
}

const char *write_model(const char *file, const char *const *ops, const char *const *names) {
    const char *shape = both(nested(1, nested(2, "batch")), nested(1, "\x08\x02"));
    const char *type = nested(2, nested(1, both("\x08\x01", nested(2, shape))));
    const char *graph = "";
    for (; *ops; ops++, names++) {
        const char *input = nested(1, both(*names, "_in"));
        graph = both(graph, nested(1, both(both(input, nested(2, *names)), nested(4, *ops))));
        graph = both(graph, nested(11, both(input, type)));
        graph = both(graph, nested(12, nested(1, *names)));
    }
    return scratch_text(file, both(both("\x08\x08", nested(7, graph)), nested(8, "\x10\x0d")));
}
