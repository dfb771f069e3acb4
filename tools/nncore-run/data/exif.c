#include "data/image.h"

enum { MARKER_EXIF = 0xe1, MARKER_SCAN = 0xda, TAG_ORIENTATION = 0x112, TIFF_ENTRY_SIZE = 12 };

typedef struct byte_reader {
    const uint8_t *bytes;
    size_t size;
    bool big_endian;
} byte_reader;

/* Zero past the end. */
static size_t read_number(const byte_reader *from, size_t at, size_t width) {
    size_t number = 0;
    for (size_t i = 0; i < width && at + width <= from->size; i++)
        number = number << 8 | from->bytes[at + (from->big_endian ? i : width - 1 - i)];
    return number;
}

static int tiff_orientation(const uint8_t *bytes, size_t size) {
    const byte_reader tiff = {bytes, size, size > 0 && bytes[0] == 'M'};
    const size_t directory = read_number(&tiff, 4, 4);
    for (size_t i = 0; i < read_number(&tiff, directory, 2); i++) {
        const size_t entry = directory + 2 + i * TIFF_ENTRY_SIZE;
        const size_t value = read_number(&tiff, entry + 8, 2);
        if (read_number(&tiff, entry, 2) == TAG_ORIENTATION && value >= 1 && value <= 8)
            return (int)value;
    }
    return 1;
}

int exif_orientation(const uint8_t *bytes, size_t size) {
    static const char label[] = "Exif\0";
    const byte_reader jpeg = {bytes, size, true};
    if (read_number(&jpeg, 0, 2) != 0xffd8)
        return 1;
    for (size_t at = 2; at + 4 <= size && bytes[at] == 0xff && bytes[at + 1] != MARKER_SCAN;) {
        const size_t length = read_number(&jpeg, at + 2, 2);
        if (bytes[at + 1] == MARKER_EXIF && length >= 2 + sizeof label && at + 2 + length <= size &&
            memcmp(bytes + at + 4, label, sizeof label) == 0)
            return tiff_orientation(bytes + at + 4 + sizeof label, length - 2 - sizeof label);
        at += 2 + length;
    }
    return 1;
}
