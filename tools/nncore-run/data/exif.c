/* Finds the orientation among a JPEG's Exif tags, which libstb ignores. */
#include "data/image.h"

enum { JPEG_START = 0xffd8, MARKER_EXIF = 0xe1, MARKER_SCAN = 0xda };
enum { TIFF_DIRECTORY_AT = 4, TIFF_ENTRY_SIZE = 12, TIFF_VALUE_AT = 8, TAG_ORIENTATION = 0x112 };
enum { UPRIGHT = 1, LAST_ORIENTATION = 8 };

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
    const size_t directory = read_number(&tiff, TIFF_DIRECTORY_AT, 4);
    for (size_t i = 0; i < read_number(&tiff, directory, 2); i++) {
        const size_t entry = directory + 2 + i * TIFF_ENTRY_SIZE;
        const size_t value = read_number(&tiff, entry + TIFF_VALUE_AT, 2);
        if (read_number(&tiff, entry, 2) == TAG_ORIENTATION && value >= UPRIGHT &&
            value <= LAST_ORIENTATION)
            return (int)value;
    }
    return UPRIGHT;
}

int exif_orientation(const uint8_t *bytes, size_t size) {
    static const char label[] = "Exif\0";
    const byte_reader jpeg = {bytes, size, true};
    if (read_number(&jpeg, 0, 2) != JPEG_START)
        return UPRIGHT;
    /* A segment is 0xff, its marker, and a length that counts its own two bytes. */
    for (size_t at = 2; at + 4 <= size && bytes[at] == 0xff && bytes[at + 1] != MARKER_SCAN;) {
        const size_t length = read_number(&jpeg, at + 2, 2);
        if (bytes[at + 1] == MARKER_EXIF && length >= 2 + sizeof label && at + 2 + length <= size &&
            memcmp(bytes + at + 4, label, sizeof label) == 0)
            return tiff_orientation(bytes + at + 4 + sizeof label, length - 2 - sizeof label);
        at += 2 + length;
    }
    return UPRIGHT;
}
