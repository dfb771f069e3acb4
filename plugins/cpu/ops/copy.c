/* Copying between any two views. */
#include "cpu/halves/halves.h"
#include "cpu/kernels/unroll.h"
#include "cpu/ops/walk.h"

/* The inner loop takes the rows if they are very short. */
static inline void copy_elements(const plane *p, const int64_t size) {
    const bool turned = p->columns <= 4 && p->rows > p->columns;
    const int64_t *outer = turned ? p->column_strides : p->row_strides;
    const int64_t *inner = turned ? p->row_strides : p->column_strides;
    const int64_t count = turned ? p->rows : p->columns;
    const int64_t to_step = inner[0] * size;
    const int64_t from_step = inner[1] * size;
    for (int64_t line = 0; line < (turned ? p->columns : p->rows); line++) {
        char *to = p->data[0] + line * outer[0] * size;
        const char *from = p->data[1] + line * outer[1] * size;
        PARTLY_UNROLLED_FOR (int64_t i = 0; i < count; i++)
            memcpy(to + i * to_step, from + i * from_step, (size_t)size);
    }
}

static void copy_rows(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t rows,
                      int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        memcpy(to + row * to_step, from + row * from_step, (size_t)bytes);
}

/* Each row repeats one element, which is doubled until it fills the row. */
static void fill_rows(const plane *p, int64_t size) {
    const int64_t bytes = p->columns * size, pitch = p->row_strides[0] * size;
    const int64_t distinct = p->row_strides[1] == 0 ? 1 : p->rows;
    for (int64_t row = 0; row < distinct; row++) {
        char *to = memcpy(p->data[0] + row * pitch, p->data[1] + row * p->row_strides[1] * size,
                          (size_t)size);
        for (int64_t done = size; done < bytes; done *= 2)
            memcpy(to + done, to, (size_t)lesser(done, bytes - done));
    }
    if (distinct < p->rows)
        copy_rows(p->data[0] + pitch, pitch, p->data[0], 0, p->rows - 1, bytes);
}

void copy_plane(const cpu_kernels *kernels, int64_t size, const plane *p) {
    kernels = kernels->floats && size == sizeof(float) ? kernels->floats : kernels;
    const bool real = size == kernels->element_size;
    if (p->column_strides[0] == 1 && p->column_strides[1] == 1 && p->columns * size >= 16)
        copy_rows(p->data[0], p->row_strides[0] * size, p->data[1], p->row_strides[1] * size,
                  p->rows, p->columns * size);
    else if (p->column_strides[0] == 1 && p->column_strides[1] == 0 &&
             p->columns >= (p->row_strides[1] == 0 ? 4 : 64))
        fill_rows(p, size);
    else if (real && p->column_strides[0] == 1 && p->column_strides[1] == 2 &&
             p->row_strides[1] != 1)
        kernels->unzip(&(map_job){p->rows,
                                  p->columns,
                                  (float *)p->data[0],
                                  p->row_strides[0],
                                  {{(const float *)p->data[1], p->row_strides[1]}}});
    else if (real && p->column_strides[0] == 1 && p->row_strides[1] == 1)
        kernels->transpose(p->data[1], p->column_strides[1], p->columns, p->rows, p->data[0],
                           p->row_strides[0]);
    else if (size == 1)
        copy_elements(p, 1);
    else if (size == 2)
        copy_elements(p, 2);
    else if (size == 4)
        copy_elements(p, 4);
    else
        copy_elements(p, 8);
}

static void visit_copy(const step *s, const plane *p) {
    copy_plane(s->kernels, (int64_t)nnc_type_size(s->operands[0].type), p);
}

void add_copy(compiler *c, view to, view from) {
    if (to.type != from.type) {
        add_conversion(c, to, from);
        return;
    }
    walk w = {visit_copy, .transposes = true};
    const layout order = layout_of(&to);
    const bool runs = view_conforms(&from, &order);
    step s = {.kernel = runs ? "copy" : "transpose", PARAMS(w), OPERANDS(to, from)};
    add_walk(c, &s, &w, runs ? 0.2 : 0.6);
}
