/* A team is the work items of a group that differ only along dimension 0. Its size is a power of
 * two. Every item of the group must reach these calls, even one that has no work. */
#ifndef INTEGER

HELPER float4 team_accumulate(int op, float4 own, __local float4 *scratch) {
    const int member = get_local_id(0);
    __local float4 *team = scratch + get_local_id(1) * get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    team[member] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        if (member < reach)
            team[member] = accumulate(op, team[member], team[member + reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return team[0];
}

/* The same, over the lanes too. */
HELPER float team_total(int op, float4 own, __local float4 *scratch) {
    float4 all_lanes = team_accumulate(op, own, scratch);
    all_lanes = accumulate(op, all_lanes, all_lanes.zwxy);
    return accumulate(op, all_lanes, all_lanes.yxwz).x;
}

/* The row that this item's team works on. Past the last row, its length is zero. */
typedef struct row {
    int start, length;
} row;

HELPER row take_row(rows_params p) {
    uint position = get_global_id(1);
    const int inner = next_index(&position, p.inner);
    const bool exists = position < (uint)p.outer;
    const row own = {exists ? position * p.length * p.inner + inner : 0, exists ? p.length : 0};
    return own;
}

/* Each member takes four elements at a time. */
#define FOR_OWN_ELEMENTS(i, r) for (int i = get_local_id(0) * 4; i < r.length; i += get_local_size(0) * 4)
#define read_row(r, i) read_four(BASE(x), p.x_type, r.start + i * p.inner, p.inner, r.length - i)
#define write_row(r, i, four)                                                                      \
    write_four(BASE(y), p.y_type, r.start + i * p.inner, p.inner, r.length - i, four)

#endif
