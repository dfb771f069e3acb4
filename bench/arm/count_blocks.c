/* A plugin for QEMU 7 that counts how often each block of the guest's code runs. Each getppid() of
 * the guest starts or ends a count. The end of the Nth writes FOLDER/N: the process's mappings, an
 * empty line, and for each block that ran its count, address and instructions.
 *
 * Usage: qemu-aarch64 -plugin count_blocks.so,folder=FOLDER PROGRAM */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Debian has no header for these. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
typedef void translated_function(uint64_t id, struct qemu_plugin_tb *tb);
typedef void returned_function(uint64_t id, unsigned cpu, int64_t number, int64_t result);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translated_function *call);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, returned_function *call);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *tb, int op, void *counter,
                                              uint64_t step);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *insn);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

const int qemu_plugin_version = 1;

enum { INLINE_ADD = 0, GUEST_GETPPID = 173 };

typedef struct block {
    struct block *earlier;
    uint64_t count, address;
    size_t length;
    uint32_t instructions[];
} block;

static block *latest;
static char folder[4096];
static int marks;

static void add_block(uint64_t id, struct qemu_plugin_tb *tb) {
    (void)id;
    const size_t length = qemu_plugin_tb_n_insns(tb);
    block *b = malloc(sizeof *b + length * sizeof *b->instructions);
    if (!b)
        abort();
    *b = (block){latest, 0, qemu_plugin_tb_vaddr(tb), length};
    for (size_t i = 0; i < length; i++)
        memcpy(&b->instructions[i], qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i)),
               sizeof *b->instructions);
    qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD, &b->count, 1);
    latest = b;
}

/* The guest's addresses are the host's. */
static void write_counts(int index) {
    char path[sizeof folder + 16];
    snprintf(path, sizeof path, "%s/%d", folder, index);
    FILE *out = fopen(path, "w"), *maps = fopen("/proc/self/maps", "r");
    if (!out || !maps)
        abort();
    for (int c = 0; (c = getc(maps)) != EOF;)
        putc(c, out);
    for (const block *b = latest; b; b = b->earlier) {
        if (b->count)
            fprintf(out, "\n%" PRIu64 " %" PRIx64, b->count, b->address);
        for (size_t i = 0; b->count && i < b->length; i++)
            fprintf(out, " %" PRIx32, b->instructions[i]);
    }
    fclose(maps);
    fclose(out);
}

static void watch_for_marks(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
    (void)id, (void)cpu, (void)result;
    if (number != GUEST_GETPPID)
        return;
    if (marks++ % 2)
        write_counts(marks / 2);
    for (block *b = latest; b; b = b->earlier)
        b->count = 0;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    (void)info;
    if (argc != 1 || sscanf(argv[0], "folder=%4095[^\n]", folder) != 1)
        return -1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, add_block);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, watch_for_marks);
    return 0;
}
