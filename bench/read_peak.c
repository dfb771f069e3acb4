/* Reads memory as fast as one thread can: the rate that no decoder of a large model can pass.
 * Several streams at once keep more cache lines in flight than one does. Built with -march=native
 * by the benchmark. */
#include <stddef.h>
#include <stdint.h>

enum { LINE_WORDS = 8 };

typedef uint64_t words __attribute__((vector_size(32), aligned(8)));

uint64_t read_streams(const uint64_t *data, size_t count, size_t streams);

/* Returns a checksum, so that the reads cannot be dropped. */
uint64_t read_streams(const uint64_t *data, size_t count, size_t streams) {
    const size_t length = count / streams;
    words sum = {0};
    for (size_t i = 0; i + LINE_WORDS <= length; i += LINE_WORDS)
        for (size_t stream = 0; stream < streams; stream++) {
            const words *line = (const words *)(data + stream * length + i);
            sum ^= line[0] ^ line[1];
        }
    return sum[0] ^ sum[1] ^ sum[2] ^ sum[3];
}
