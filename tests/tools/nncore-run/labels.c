/* Reading label files. */
#include "data/labels.h"
#include "support/scratch.h"

/* The labels joined by '|' if they fit three classes. */
static const char *three_labels(const void *bytes, size_t size) {
    labels list;
    const nnc_status status = labels_read(scratch_write("labels.txt", bytes, size), &list);
    const char *result = status != NNC_OK ? failure_message(status) : "no fit";
    if (status == NNC_OK && labels_fit(&list, 3))
        result = scratch_format("<%s|%s|%s>", list.names[0], list.names[1], list.names[2]);
    labels_release(&list);
    return result;
}

#define CLEAN "<cat|caf\xc3\xa9, au lait|dog>"

TEST(label_files_as_people_save_them_give_the_clean_result) {
    static const char *const variants[] = {
        "cat\ncaf\xc3\xa9, au lait\ndog\n",
        "\xef\xbb\277cat\r\ncaf\xc3\xa9, au lait\r\ndog",
        "cat\rcaf\xc3\xa9, au lait\rdog\r",
        "\n  cat \n\n\tcaf\xc3\xa9, au lait\n \ndog\n\n\n",
        "\"cat\";;\n\"caf\xc3\xa9, au lait\",\n'dog'\n",
        "# Three classes\ncat  # the pet\n\"caf\xc3\xa9, au lait\"\t# a drink\ndog\n",
        "cat; caf\xc3\xa9, au lait; dog\n",
    };
    for (size_t i = 0; i < NNC_COUNT(variants); i++)
        CU_ASSERT(text_contains(three_labels(variants[i], strlen(variants[i])), CLEAN));
}

#define NOT_UTF8(line) "labels.txt: line " #line " of the file is not UTF-8 text; save it as UTF-8"

TEST(labels_in_other_encodings_are_refused_with_the_line) {
    const uint16_t utf16[] = u"\ufeffa\r\nb\r\nc";
    const uint32_t utf32[] = U"\ufeffa\nb\nc";
    CU_ASSERT(text_contains(three_labels(utf16, sizeof utf16 - sizeof *utf16), NOT_UTF8(1)));
    CU_ASSERT(
        text_contains(three_labels(utf16 + 1, sizeof utf16 - 2 * sizeof *utf16), NOT_UTF8(1)));
    CU_ASSERT(text_contains(three_labels(utf32, sizeof utf32 - sizeof *utf32), NOT_UTF8(1)));
    CU_ASSERT(text_contains(three_labels("a\r\nb\r\ncaf\xe9", 10), NOT_UTF8(3)));
    CU_ASSERT(text_contains(three_labels("a\n\xb9\xb7\nc", 6), NOT_UTF8(2))); /* GBK */
    CU_ASSERT(text_contains(three_labels("ab\ncd\0", 6), NOT_UTF8(2)));
}

TEST(an_unnamed_class_keeps_its_place_and_nothing_is_guessed) {
    CU_ASSERT(text_contains(three_labels("a\n\n\"b \"\"c\"\"\"\n", 13), "<a||b \"c\">"));
    CU_ASSERT(text_contains(three_labels(",\n#\n;\n", 6), "<,|#|;>"));
    CU_ASSERT(text_contains(three_labels("F# major\n\"a # b\"\n#1", 19), "<F# major|a # b|#1>"));
    CU_ASSERT(text_contains(three_labels("title\na\nb\nc\n", 12), "no fit"));
}
