/* The child: the checks that every plugin gets, and the order of the others. */
#include "verify/suite.h"

#include "cli/session.h"
#include "support/allocate.h"
#include "support/random.h"
#include "support/text.h"

#include <nncore/plugin.h>

#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void send_event(const suite *s, event_kind kind) {
    event message = s->current;
    message.kind = kind;
    if (write(s->pipe, &message, sizeof message) != (ssize_t)sizeof message)
        _exit(EXIT_FAILURE);
}

static bool begin(suite *s, bool essential, const char *title) {
    s->current = (event){.check = s->next_check++, .essential = essential};
    if (s->current.check < s->first_check)
        return false;
    snprintf(s->current.title, sizeof s->current.title, "%s", title);
    send_event(s, EVENT_BEGUN);
    return true;
}

bool check_begin(suite *s, const char *format, ...) {
    char title[sizeof s->current.title];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(title, sizeof title, format, arguments);
    va_end(arguments);
    return begin(s, false, title);
}

bool check_begin_essential(suite *s, const char *title) {
    return begin(s, true, title);
}

void check_note(suite *s, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->current.detail, sizeof s->current.detail, format, arguments);
    va_end(arguments);
}

void check_end(suite *s, nnc_status status) {
    if (status != NNC_OK)
        check_note(s, "%s", failure_message(status));
    const bool skipped = status == NNC_ERROR_UNSUPPORTED || status == CHECK_SKIPPED;
    s->current.result = status == NNC_OK ? PASSED : skipped ? SKIPPED : FAILED;
    send_event(s, EVENT_ENDED);
}

static atomic_long live_allocations;

static void *counted_allocate(void *user, size_t size, size_t alignment) {
    (void)user;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size) != 0)
        return NULL;
    live_allocations++;
    return memory;
}

static void counted_release(void *user, void *memory) {
    (void)user;
    live_allocations--;
    free(memory);
}

/* A file that a section names is loaded first, so it displaces an installed plugin of its name. */
static nnc_status load(suite *s, const nnc_plugin_info **plugin) {
    char *file = format_text("plugin.verified.file=%s", s->path);
    const char *const settings[] = {file, "log.level=error", NULL};
    const nnc_status status = open_runtime_with(
        s->given, settings, &(nnc_allocator){counted_allocate, counted_release}, &s->runtime);
    free(file);
    NNC_TRY(status);
    for (size_t i = 0; (*plugin = nnc_runtime_plugin(s->runtime, i)); i++)
        if (strcmp((*plugin)->path, s->path) == 0)
            return (*plugin)->status == NNC_OK ? NNC_OK : fail("%s", (*plugin)->reason);
    return fail("the settings give another file for a plugin of its name");
}

/* A standalone build has no loader, and has failed the check before this one. */
#ifdef NNCORE_STANDALONE
#define dlopen(path, flags) NULL
#endif

static nnc_status check_descriptor(suite *s, const nnc_plugin_info *plugin) {
    void *library = dlopen(s->path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "nnc_plugin_query") : NULL;
    const nnc_plugin *(*query)(uint32_t, uint32_t) = NULL;
    memcpy(&query, &symbol, sizeof symbol);
    if (!query)
        return fail("it cannot be loaded a second time");
    /* A handle finds the symbols of the libraries that it depends on, and no others. */
    if (dlsym(library, "nnc_runtime_create"))
        return fail("it links libnncore; a plugin reaches its host through nnc_host alone");
    const nnc_plugin *descriptor = query(NNC_ABI_MAJOR, NNC_ABI_MINOR);
    if (!descriptor || query(NNC_ABI_MAJOR, NNC_ABI_MINOR) != descriptor)
        return fail("nnc_plugin_query() must return one constant descriptor each time");
    if (!query(NNC_ABI_MAJOR, NNC_ABI_MINOR + 1))
        return fail("it turns down a host of a later minor version");
    size_t count = 0;
    const nnc_feature *feature = NULL;
    for (size_t i = 0; (feature = nnc_runtime_feature(s->runtime, i)); i++)
        count += feature->plugin == plugin;
    if (count == 0)
        return fail(
            "it lists no table with an id that this host knows, such as " NNC_TABLE_BACKEND);
    check_note(s, "%s %s, ABI %d.%d, %zu table%s", plugin->name, plugin->version,
               descriptor->abi_major, descriptor->abi_minor, count, plural(count));
    return NNC_OK;
}

/* Each buffer has an allocation of its own size, so that a sanitizer sees reads past it. */
static nnc_status offer_junk(suite *s) {
    enum { ROUNDS = 300 };
    uint64_t seed = 1;
    for (size_t size = 1; size <= ROUNDS; size++) {
        /* Small values look like tags and lengths, and lead further into a parser. */
        const uint32_t byte_limit = size % 2 ? 256 : 20;
        uint8_t *bytes = allocate(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_below(&seed, byte_limit);
        nnc_graph *graph = NULL;
        const bool refused = nnc_graph_load_memory(s->runtime, bytes, size, &graph) != NNC_OK;
        const bool silent = refused && !*nnc_last_error();
        const bool accepted = nnc_graph_output_count(graph) > 0;
        nnc_graph_destroy(graph);
        free(bytes);
        if (silent || accepted)
            return fail("%zu random bytes were %s", size,
                        silent ? "refused without a message" : "read as a model");
    }
    check_note(s, "%d buffers", ROUNDS);
    return NNC_OK;
}

static void verify_format(suite *s, const nnc_feature *format) {
    if (check_begin(s, "format %s refuses random bytes", format->name))
        check_end(s, offer_junk(s));
}

static void verify_feature(suite *s, const nnc_feature *feature) {
    static const struct {
        const char *kind;
        void (*verify)(suite *s, const nnc_feature *feature);
    } kinds[] = {{"planner", verify_planner},
                 {"target", verify_backend},
                 {"format", verify_format},
                 {"pass", verify_pass}};
    for (size_t i = 0; i < NNC_COUNT(kinds); i++)
        if (strcmp(kinds[i].kind, feature->kind) == 0)
            kinds[i].verify(s, feature);
}

void suite_run(suite *s) {
    const nnc_plugin_info *plugin = NULL;
    const bool first_load = check_begin_essential(s, "loads");
    const nnc_status loaded = load(s, &plugin);
    if (first_load)
        check_end(s, loaded);
    if (loaded != NNC_OK || !plugin)
        return;
    if (check_begin(s, "descriptor"))
        check_end(s, check_descriptor(s, plugin));

    const nnc_feature *feature = NULL;
    for (size_t i = 0; (feature = nnc_runtime_feature(s->runtime, i)); i++)
        if (feature->plugin == plugin)
            verify_feature(s, feature);

    if (check_begin_essential(s, "releases its memory")) {
        nnc_runtime_destroy(s->runtime);
        const long left = live_allocations;
        check_end(s,
                  left ? fail("%ld of the host's allocations were never released", left) : NNC_OK);
    }
    send_event(s, EVENT_DONE);
}
