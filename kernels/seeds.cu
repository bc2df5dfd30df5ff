// The heaviest bicliques among the subsets of one gene's conditions, by branch and bound.
// gpuclust/backends/cpu/seeds.py explains the search and its words. A thread block is one warp. It
// takes tasks from a queue; all its lanes walk the same path, and share out the supporters.

constexpr int SO_FAR = 12;  // a supporter's word holds its weight so far above its heaviest edge

struct __align__(16) Supporter {
    u64 mask;
    int gene;
    int word;
    __device__ int so_far() const { return word >> SO_FAR; }
    __device__ int heaviest() const { return word & ((1 << SO_FAR) - 1); }
};

struct Level {
    int weight[MAX_DEGREE], own[MAX_DEGREE], bound[MAX_DEGREE];
    u64 viable, waiting;
    int count, column;
};

// Where a search stands. Its current level lives here, in registers, and those above it in `Level`s.
struct Walk {
    u64 everything, viable, waiting, prefix;
    int supporters, warm_up, depth, count, cutoff, last;
    __device__ void start(u64 columns, int forced) {
        viable = columns, waiting = forced < 0 ? columns : columns & 1ull << forced;
        prefix = 0, depth = 0, count = supporters;
    }
};

// A search that outlasted its turn. Its supporters stay in the thread block's scratch.
struct Paused {
    Level levels[MAX_SEED_SIZE];
    Walk walk;
};
constexpr int PAUSED_WORDS = 997;
static_assert(sizeof(Paused) == PAUSED_WORDS * sizeof(u64), "the host allocates this much");

struct Edges {
    const short* by_gene;
    int stride;
    const int* codes;  // the searched gene's coded conditions
    __device__ int weight(int gene, int column) const {
        const int cell = by_gene[(i64)gene * stride + (codes[column] >> 1)] >> 1;
        return cell < 0 ? -cell : cell;
    }
};

__device__ inline int lowest(u64 bits) { return __ffsll((i64)bits) - 1; }

__device__ inline u64 columns_where(bool low, bool high) {
    return __ballot_sync(WHOLE_WARP, low) | (u64)__ballot_sync(WHOLE_WARP, high) << WARP;
}

// Where this lane's item goes when the wanted ones are appended to a list of `count`.
__device__ inline int append(bool wanted, int& count) {
    const unsigned lanes = __ballot_sync(WHOLE_WARP, wanted);
    const int place = count + __popc(lanes & ((1u << threadIdx.x) - 1));
    count += __popc(lanes);
    return place;
}

// `shared` has two zeroed slots for each gene, one for each direction, and is left so.
__device__ int find_supporters(const Edges& edges, int degree, const int* starts, const int* members,
                               int genes, int first_gene, int min_size, u64* shared, Supporter* out) {
    constexpr int AHEAD = 8;  // loads in flight for each lane
    const int lane = threadIdx.x, first = 2 * first_gene;
    for (int column = 0; column < degree; ++column) {
        const int code = edges.codes[column], stop = starts[(code >> 1) + 1];
#pragma unroll 4
        for (int at = starts[code >> 1] + lane; at < stop; at += WARP) {
            const int slot = members[at] ^ (code & 1);
            if (slot >= first) atomicOr(&shared[slot], 1ull << column);
        }
    }
    __threadfence();
    __syncwarp();
    int count = 0;
    for (int start = first; start < 2 * genes; start += AHEAD * WARP) {
        u64 masks[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; ++i) {
            const int slot = start + i * WARP + lane;
            masks[i] = slot < 2 * genes ? *(volatile u64*)&shared[slot] : 0;
        }
#pragma unroll
        for (int i = 0; i < AHEAD; ++i) {
            const int slot = start + i * WARP + lane;
            if (masks[i]) shared[slot] = 0;
            const bool wanted = __popcll(masks[i]) >= min_size;
            const int place = append(wanted, count);
            if (wanted) out[place] = Supporter{masks[i], slot >> 1, 0};
        }
    }
    __threadfence();
    __syncwarp();
    for (int at = lane; at < count; at += WARP) {
        const Supporter one = out[at];
        int heaviest = 0;
        for (u64 left = one.mask; left; left &= left - 1)
            heaviest = max(heaviest, edges.weight(one.gene, lowest(left)));
        out[at].word = heaviest;
    }
    __syncwarp();
    return count;
}

// Sums every one-column extension. Returns the columns that a subset above `cutoff` may hold.
__device__ u64 tally(const Edges& edges, const Supporter* supporters, int count, u64 candidates,
                     int room, int cutoff, Level& level) {
    const int lane = threadIdx.x;
    for (int column = lane; column < MAX_DEGREE; column += WARP)
        level.weight[column] = level.own[column] = level.bound[column] = 0;
    __syncwarp();
    for (int at = lane; at < count; at += WARP) {
        const Supporter one = supporters[at];
        const u64 mask = one.mask & candidates;
        const int hope = one.so_far() + (min(room, __popcll(mask)) - 1) * one.heaviest();
        for (u64 left = mask; left; left &= left - 1) {
            const int column = lowest(left), weight = edges.weight(one.gene, column);
            atomicAdd(&level.weight[column], one.so_far() + weight);
            atomicAdd(&level.own[column], weight);
            atomicAdd(&level.bound[column], hope + weight);
        }
    }
    __syncwarp();
    return columns_where(level.bound[lane] > cutoff, level.bound[lane + WARP] > cutoff);
}

// Keeps the supporters of `column` that can go further. Returns a bound on their weight.
__device__ int narrow(const Edges& edges, const Supporter* parent, int count, int column, u64 later,
                      int needed, int room, Supporter* child, int& kept) {
    int bound = 0;
    kept = 0;
    for (int start = 0; start < count; start += WARP) {
        const int at = start + threadIdx.x;
        Supporter one = at < count ? parent[at] : Supporter{0, 0, 0};
        const int ahead = __popcll(one.mask & later);
        const bool wanted = (one.mask >> column & 1) && ahead >= needed;
        const int place = append(wanted, kept);
        if (wanted) {
            one.word += edges.weight(one.gene, column) << SO_FAR;
            child[place] = one;
            bound += one.so_far() + min(room, ahead) * one.heaviest();
        }
    }
    __syncwarp();
    return warp_sum(bound);
}

__device__ inline int most_own(const Level& level, u64 columns) {
    const int lane = threadIdx.x;
    int most = max(columns >> lane & 1 ? level.own[lane] : 0,
                   columns >> (lane + WARP) & 1 ? level.own[lane + WARP] : 0);
    for (int step = WARP / 2; step > 0; step /= 2)
        most = max(most, __shfl_xor_sync(WHOLE_WARP, most, step));
    return most;
}

__device__ inline bool is_promising(const Level& root, u64 columns, int column) {
    int stronger = 0;
    for (u64 left = columns; left; left &= left - 1) {
        const int other = lowest(left), lead = root.own[other] - root.own[column];
        stronger += lead > 0 || (lead == 0 && other > column);
    }
    return (columns >> column & 1) && stronger < WARM_UP_COLUMNS;
}

// Inserts a subset after any of equal weight. Returns the weight of the last place.
__device__ inline int offer(int weight, u64 subset, int keep, int* best, u64* best_subsets) {
    int last = 0;
    if (threadIdx.x == 0) {
        int at = keep - 1;
        for (; at > 0 && best[at - 1] < weight; --at) {
            best[at] = best[at - 1];
            best_subsets[at] = best_subsets[at - 1];
        }
        best[at] = weight;
        best_subsets[at] = subset;
        last = best[keep - 1];
    }
    return __shfl_sync(WHOLE_WARP, last, 0);
}

__device__ inline void copy_levels(const Level* from, Level* to, int count) {
    __syncwarp();
    for (int at = threadIdx.x; at < count * (int)(sizeof(Level) / sizeof(u64)); at += WARP)
        ((u64*)to)[at] = ((const u64*)from)[at];
    __syncwarp();
}

// Each thread block has 2 * genes zeros of `shared`, and room in `scratch` for `root_room`
// supporters and then `level_room` for each further level. `weights` and `subsets` start as zeros.
// `queue` holds the next task and then, for each thread block, the one that it has paused or
// `task_count` for none.
extern "C" __global__ void __launch_bounds__(WARP)
heaviest_subsets(const int* __restrict__ neighbours, int genes, int width,
                 const int* __restrict__ starts, const int* __restrict__ members,
                 const short* __restrict__ by_gene, int stride,
                 const int* __restrict__ tasks, int task_count, int min_size, int max_size, int keep,
                 u64* shared, u64* scratch, int root_room, int level_room, u64* pauses, int* weights,
                 u64* subsets, int* queue, i64 cycles) {
    __shared__ Level levels[MAX_SEED_SIZE];
    __shared__ int codes[MAX_DEGREE];
    const int lane = threadIdx.x;
    const Edges edges{by_gene, stride, codes};
    Supporter* const root =
        (Supporter*)scratch + blockIdx.x * (root_room + (i64)(max_size - 1) * level_room);
    const auto list = [&](int depth) {
        return depth ? root + root_room + (i64)(depth - 1) * level_room : root;
    };
    shared += 2 * (i64)genes * blockIdx.x;
    Paused& paused = ((Paused*)pauses)[blockIdx.x];
    int& paused_task = queue[1 + blockIdx.x];
    Turn turn(cycles);

    int number = __shfl_sync(WHOLE_WARP, lane == 0 ? atomicExch(&paused_task, task_count) : 0, 0);
    for (bool resumed = number < task_count;; resumed = false) {
        if (!resumed) {
            if (__any_sync(WHOLE_WARP, turn.is_over())) return;
            number = __shfl_sync(WHOLE_WARP, lane == 0 ? atomicAdd(queue, 1) : 0, 0);
            if (number >= task_count) return;
        }
        const int gene = tasks[3 * (i64)number], forced = tasks[3 * (i64)number + 1];
        const int floor = tasks[3 * (i64)number + 2];
        int* const best = weights + (i64)number * keep;
        u64* const best_subsets = subsets + (i64)number * keep;
        __syncwarp();
        for (int column = lane; column < MAX_DEGREE; column += WARP)
            codes[column] = column < width ? neighbours[(i64)gene * width + column] : -1;
        __syncwarp();
        const u64 columns = columns_where(codes[lane] >= 0, codes[lane + WARP] >= 0);
        if (__popcll(columns) < min_size) continue;

        Walk walk;
        if (resumed) {
            walk = paused.walk;
            copy_levels(paused.levels, levels, walk.depth + 1);
        } else {
            walk.supporters = find_supporters(edges, __popcll(columns), starts, members, genes,
                                              forced < 0 ? 0 : gene, min_size, shared, root);
            const u64 all = tally(edges, root, walk.supporters, columns, max_size, floor, levels[0]);
            const u64 promising = forced >= 0 ? all
                                              : columns_where(is_promising(levels[0], all, lane),
                                                              is_promising(levels[0], all, lane + WARP));
            walk.everything = all, walk.warm_up = promising != all, walk.cutoff = floor, walk.last = 0;
            walk.start(promising, forced);
        }

        auto& [everything, viable, waiting, prefix, supporters, warm_up, depth, count, cutoff, last] = walk;
        while (waiting || depth > 0 || warm_up) {
            if (__any_sync(WHOLE_WARP, turn.is_over())) {
                copy_levels(levels, paused.levels, depth + 1);
                if (lane == 0) paused.walk = walk, paused_task = number;
                return;
            }
            int column;
            if (waiting) {
                Level& level = levels[depth];
                column = lowest(waiting);
                waiting &= waiting - 1;
                if (level.bound[column] <= cutoff) continue;
                viable ^= 1ull << column;
                prefix ^= 1ull << column;
                const int room = min(max_size - depth - 1, __popcll(viable));
                const int needed = max(1, min_size - depth - 1);
                int kept;
                if (room >= needed && level.weight[column] + room * most_own(level, viable) > cutoff &&
                    narrow(edges, list(depth), count, column, viable, needed, room, list(depth + 1),
                           kept) > cutoff) {
                    if (lane == 0) {
                        level.viable = viable, level.waiting = waiting;
                        level.count = count, level.column = column;
                    }
                    ++depth, count = kept;
                    viable = waiting = tally(edges, list(depth), count, viable, room, cutoff, levels[depth]);
                    continue;
                }
            } else if (depth > 0) {
                const Level& level = levels[--depth];
                viable = level.viable, waiting = level.waiting;
                count = level.count, column = level.column;
            } else {
                warm_up = 0, cutoff = max(floor, last - 1);
                for (int at = 0; lane == 0 && at < keep; ++at) best[at] = 0, best_subsets[at] = 0;
                walk.start(everything, forced);
                continue;
            }
            const int weight = levels[depth].weight[column];
            if (depth + 1 >= min_size && weight > cutoff) {
                last = offer(weight, prefix, keep, best, best_subsets);
                cutoff = max(cutoff, last);
            }
            prefix ^= 1ull << column;
        }
    }
}
