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
        "cat\rcaf\xe9, au lait\rdog\r",
        "\n  cat \n\n\tcaf\xc3\xa9, au lait\n \ndog\n\n\n",
        "\"cat\";;\n\"caf\xc3\xa9, au lait\",\n'dog'\n",
        "# Three classes\ncat  # the pet\n\"caf\xc3\xa9, au lait\"\t# a drink\ndog\n",
        "cat; caf\xc3\xa9, au lait; dog\n",
    };
    for (size_t i = 0; i < NNC_COUNT(variants); i++)
        CU_ASSERT(text_contains(three_labels(variants[i], strlen(variants[i])), CLEAN));
    const uint16_t wide[] = u"\ufeffcat\r\ncaf\u00e9, au lait\r\ndog\r\n";
    CU_ASSERT(text_contains(three_labels(wide, sizeof wide - sizeof *wide), CLEAN));
    uint16_t swapped[NNC_COUNT(wide)];
    for (size_t i = 0; i < NNC_COUNT(wide); i++)
        swapped[i] = __builtin_bswap16(wide[i]);
    CU_ASSERT(text_contains(three_labels(swapped, sizeof wide - sizeof *wide), CLEAN));
}

TEST(an_unnamed_class_keeps_its_place_and_nothing_is_guessed) {
    CU_ASSERT(text_contains(three_labels("a\n\n\"b \"\"c\"\"\"\n", 13), "<a||b \"c\">"));
    CU_ASSERT(text_contains(three_labels(",\n#\n;\n", 6), "<,|#|;>"));
    CU_ASSERT(text_contains(three_labels("F# major\n\"a # b\"\n#1", 19), "<F# major|a # b|#1>"));
    CU_ASSERT(text_contains(three_labels("title\na\nb\nc\n", 12), "no fit"));
    CU_ASSERT(text_contains(three_labels("ab\ncd\0", 6),
                            "labels.txt: line 2 holds bytes that are not text"));
    CU_ASSERT(text_contains(three_labels("\xef\xbb\277a\nb\n\xe9\n", 9), "line 3 holds bytes"));
    const uint32_t utf32[] = U"\ufeffa\nb\nc";
    CU_ASSERT(
        text_contains(three_labels(utf32, sizeof utf32 - sizeof *utf32), "save the file as UTF-8"));
}
