/* Formats: plugins that turn a model file's bytes into a graph, through the public builder. */
#ifndef NNCORE_FORMAT_H
#define NNCORE_FORMAT_H

#include <nncore/plugin.h>

NNC_BEGIN_DECLS

/* The bytes outlive the graph, so constants borrow them, and accessors may read them. They are not
 * to be trusted. If a file changes meanwhile, the core discards what was made of it. */
typedef struct nnc_model_source nnc_model_source;
struct nnc_model_source {
    uint32_t struct_size;
    const char *name; /* for messages: the path, or "model in memory" */
    const void *data;
    size_t size;
    /* Maps a file for as long as the graph lives. Fails for a model in memory, and for a path that
     * leaves the model's folder, by `..` or a link, unless to a file beside the model's own. */
    nnc_status (*map_sibling)(const nnc_model_source *source, const char *relative_path,
                              const void **data, size_t *size);
};

enum { NNC_MATCH_NO = 0, NNC_MATCH_MAYBE = 1, NNC_MATCH_CERTAIN = 2 };

/* Both calls are required, and may come from several threads at once. */
typedef struct nnc_format {
    uint32_t struct_size;
    const char *name;
    /* How sure it is that the bytes are its own. The surest format reads them. */
    int32_t (*match)(const nnc_model_source *source);
    /* Adds operators that it does not know like any other: the core lists all that nothing can run
     * in one message. The core puts the source's name before a failure's message. */
    nnc_status (*read)(const nnc_host *host, const nnc_model_source *source, nnc_graph *graph);
} nnc_format;

NNC_END_DECLS
#endif
