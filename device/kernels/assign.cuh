// The kernel that gives keys their groups. Running it again changes nothing, so the host can make
// room and repeat it.
#pragma once

#include "device/kernels/group_table.cuh"
#include "device/kernels/row_groups.cuh"

namespace bitfilter {

// An entry is a row; or, with `digits`, an index that they can make.
struct Assignment {
    uint32_t entries;
    const uint64_t *selection;
    const Operand *keys;
    const KeyDigit *digits;
    uint32_t *groups; // of each entry

    __device__ __forceinline__ Value key(uint32_t entry, uint32_t column) const {
        if (!digits)
            return operand_load(keys + column, entry);
        const KeyDigit &digit = digits[column];
        const uint32_t code =
            entry / digit.stride % (digit.greatest + 1 + (digit.validity != nullptr));
        return code > digit.greatest ? value_flagged(VALUE_IS_NULL)
                                     : operand_decode(keys + column, code);
    }
};

// A search is a chain of slow steps, and launches take turns. So that even a small one fills the
// GPU, this many warps share a tile.
constexpr unsigned warps_in_tile = 8;

// Whether the lane before is one of `lanes`, and has the same key. Equal texts count only if they
// are the same bytes.
template <typename Key>
__device__ __forceinline__ bool repeats_key(const GroupTable &table, Key key,
                                            warp::LaneMask lanes) {
    bool repeats = true;
    for (uint32_t i = 0; i < table.records.key_count && warp::some_lanes_satisfy(repeats, lanes);
         i++) {
        const Value own = key(i),
                    before = warp::shift_up(own, 1, value_flagged(VALUE_OVERFLOWED), lanes);
        const bool is_empty = table.kinds[i] == VALUE_TEXT && own.high == 0;
        repeats &= own.flags == before.flags && own.high == before.high &&
                   (own.low == before.low || is_empty);
    }
    return repeats;
}

// All of `lanes` must call. Only the first of a run of equal keys searches.
__device__ __forceinline__ uint32_t group_of_entry(const GroupTable &table, const Assignment &task,
                                                   uint32_t entry, warp::LaneMask lanes) {
    // Most keys have one column, which is then read once.
    const Value first = canonical_key(table.kinds[0], task.key(entry, 0));
    const auto key = [&](uint32_t column) {
        return column ? canonical_key(table.kinds[column], task.key(entry, column)) : first;
    };
    const bool searches = !repeats_key(table, key, lanes);
    const warp::LaneMask searchers = warp::lanes_satisfying(searches, lanes);
    const uint32_t group = searches ? group_of_key(table, key) : no_group;
    return warp::get_from_lane(group, warp::last_lane_in(searchers & ~0U >> (31 - warp::lane_id())),
                               lanes);
}

static __global__
__launch_bounds__(block_threads) void assign_kernel(const __grid_constant__ GroupTable table,
                                                    bool is_repeat,
                                                    const Assignment *__restrict__ tasks) {
    const Assignment &task = tasks[blockIdx.y];
    const bool waits_for_room = warp::some_lanes_satisfy(is_full(table));
    const auto tiles = static_cast<uint32_t>(tile_count(task.entries));
    for_each_warp_item(tiles * warps_in_tile, [&](uint32_t item) {
        const uint32_t tile = item / warps_in_tile;
        const RowList list = list_rows(rows_within(task.selection, task.entries, tile));
        for (unsigned index = item % warps_in_tile * warp::warp_size + warp::lane_id();
             index - warp::lane_id() < list.count; index += warps_in_tile * warp::warp_size) {
            const bool has_entry = index < list.count;
            const uint32_t entry = tile * TILE_ROWS + (has_entry ? list[index] : 0);
            const bool lacks_group = has_entry && (!is_repeat || task.groups[entry] == no_group);
            const warp::LaneMask lanes = warp::lanes_satisfying(lacks_group);
            if (lacks_group)
                task.groups[entry] =
                    waits_for_room ? no_group : group_of_entry(table, task, entry, lanes);
        }
    });
}

} // namespace bitfilter
