/* Reading and writing the host's copies of a dispatch's arguments. */
#include "verify/known.h"

int draw(probe *p, int count) {
    p->random = p->random * 1664525 + 1013904223;
    const uint32_t kind = p->random >> 29, number = p->random >> 5 & 0xffffff;
    return kind == 0 ? 0 : kind == 1 ? count - 1 : (int)((uint64_t)number * (uint32_t)count >> 24);
}

static const region *region_of(const probe *p, int which) {
    return &p->scratch->dispatch->arguments[which].region;
}

static void *first_element(const probe *p, int which) {
    return (char *)p->scratch->copies[which] + region_of(p, which)->offset;
}

double dense_at(const probe *p, int which, int type, int64_t at) {
    const void *data = first_element(p, which);
    switch (type) {
    case AS_FLOAT:
        return ((const float *)data)[at];
    case AS_HALF:
        return nnc_half_to_float(((const uint16_t *)data)[at]);
    case AS_INT:
        return ((const int32_t *)data)[at];
    case AS_LONG:
        return (double)((const int64_t *)data)[at];
    case AS_CHAR:
        return ((const int8_t *)data)[at];
    default:
        return ((const uint8_t *)data)[at];
    }
}

void set_dense(const probe *p, int which, int type, int64_t at, double value) {
    const size_t size = nnc_type_size(type);
    char *to = (char *)first_element(p, which) + at * (int64_t)size;
    if (type == AS_FLOAT)
        memcpy(to, &(float){(float)value}, size);
    else if (type == AS_HALF)
        memcpy(to, &(uint16_t){nnc_float_to_half((float)value)}, size);
    else
        memcpy(to, &(int64_t){(int64_t)value}, size);
}

void fill_integers(probe *p, int which, int type, int low, int high) {
    const int64_t size = (int64_t)nnc_type_size(type);
    if (size == 0 || nnc_type_is_float(type))
        return;
    const region *r = region_of(p, which);
    low = type == AS_BOOL || (type == AS_UCHAR && low < 0) ? 0 : low;
    high = type == AS_BOOL ? 1 : high;
    for (int64_t at = -(int64_t)r->offset / size; at < (int64_t)(r->size - r->offset) / size; at++)
        set_dense(p, which, type, at, low + draw(p, high - low + 1));
}

void aim_at_dense(probe *p, int type, int64_t at) {
    p->type = type;
    p->at = at;
}

cell draw_cell(probe *p, nchw_shape shape) {
    cell at = {draw(p, shape.batch)};
    at.channel = draw(p, shape.channels);
    at.y = draw(p, shape.height);
    at.x = draw(p, shape.width);
    return at;
}

int64_t place_of(const probe *p, int which, nc4hw4_layout layout, cell at) {
    const region *r = region_of(p, which);
    const int64_t across = layout.left + (int64_t)at.x * layout.column;
    const int64_t down = layout.top + (int64_t)at.batch * layout.batch +
                         (int64_t)(at.channel / 4) * layout.slice + (int64_t)at.y * layout.row;
    const int64_t pitch = r->memory_type == MEMORY_BUFFER ? 1 : (int64_t)r->extent[0];
    return 4 * (down * pitch + across) + at.channel % 4;
}

int storage_of(const probe *p, int which) {
    return region_of(p, which)->half ? AS_HALF : AS_FLOAT;
}

double cell_at(const probe *p, int which, nc4hw4_layout layout, cell at) {
    return dense_at(p, which, storage_of(p, which), place_of(p, which, layout, at));
}

void aim_at_cell(probe *p, nc4hw4_layout layout, cell at) {
    const int output = (int)argument_count(p->scratch->dispatch) - 1;
    aim_at_dense(p, storage_of(p, output), place_of(p, output, layout, at));
}
