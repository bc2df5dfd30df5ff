// Local improvement. A thread block takes seeds from a queue and climbs from each. A thread handles
// eight neighbouring cells, which is one 16-byte load.

constexpr int THREADS = 256;

struct __align__(16) Cells {
    short at[ROW_ALIGNMENT];
};

struct __align__(8) Signs {
    signed char at[ROW_ALIGNMENT];
};

// For eight vertices, the sum of their non-edges and the signed sum of their edges.
struct Sums {
    int absent[ROW_ALIGNMENT] = {}, lean[ROW_ALIGNMENT] = {};

    __device__ void add(const Cells cells, int joins, int turns) {
#pragma unroll
        for (int i = 0; i < ROW_ALIGNMENT; ++i) {
            const int weight = cells.at[i] >> 1;
            if (cells.at[i] & 1) lean[i] += turns * weight;
            else absent[i] += joins * weight;
        }
    }
};

// A move is a vertex, with its old and new signs in the low four bits.
__device__ inline int move_of(int vertex, int before, int after) {
    return vertex << 4 | (before + 1) << 2 | (after + 1);
}

// Adds every `step`th move to the sums of the eight vertices in `chunk` of each row.
__device__ inline Sums sum_moves(const Cells* __restrict__ rows, int chunks, int chunk,
                                 const int* moves, int first, int step, int count) {
    Sums sums;
#pragma unroll 4
    for (int at = first; at < count; at += step) {
        const int move = moves[at], before = (move >> 2 & 3) - 1, after = (move & 3) - 1;
        sums.add(rows[(i64)(move >> 4) * chunks + chunk], (after & 1) - (before & 1), after - before);
    }
    return sums;
}

__device__ inline int best_sign(int absent, int lean) { return (lean > -absent) - (-lean > -absent); }

// `genes` and `conditions` are the padded counts. Each thread block has genes + 3 * conditions of
// `scratch`. The signs have a row for each seed if `members`, or else one for each thread block.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
improve(const short* __restrict__ by_gene, const short* __restrict__ by_condition, int genes,
        int conditions, const int* __restrict__ seeds, int seed_count, int seed_size,
        const i64* __restrict__ marks, int members, int* scratch, i64* weights, i64* fingerprints,
        signed char* gene_signs, signed char* condition_signs, int* queue, i64 cycles) {
    __shared__ int seed, gene_move_count, held_count, changed;
    __shared__ u64 weight, fingerprint;
    int* const gene_moves = scratch + blockIdx.x * (genes + 3 * (i64)conditions);
    int* const held = gene_moves + genes;
    int* const absent = held + conditions;
    int* const lean = absent + conditions;
    const int gene_chunks = genes / ROW_ALIGNMENT, condition_chunks = conditions / ROW_ALIGNMENT;
    const int groups = max(1, THREADS / condition_chunks);

    for (Turn turn(cycles);;) {
        if (threadIdx.x == 0) {
            seed = turn.is_over() ? seed_count : atomicAdd(queue, 1);
            held_count = gene_move_count = 0;
        }
        __syncthreads();
        if (seed >= seed_count) return;
        const i64 row = members ? seed : blockIdx.x;
        Signs* const gene_sign = (Signs*)(gene_signs + row * genes);
        signed char* const condition_sign = condition_signs + row * conditions;
        for (int condition = threadIdx.x; condition < conditions; condition += THREADS) {
            int sign = 0;
            for (int at = 0; at < seed_size; ++at) {
                const int code = seeds[(i64)seed * seed_size + at];
                if (code >> 1 == condition) sign = 1 - 2 * (code & 1);
            }
            if (sign) held[atomicAdd(&held_count, 1)] = move_of(condition, 0, sign);
            condition_sign[condition] = sign;
            absent[condition] = lean[condition] = 0;
        }
        __syncthreads();

        for (bool first = true;; first = false) {
            for (int chunk = threadIdx.x; chunk < gene_chunks; chunk += THREADS) {
                const Sums sums =
                    sum_moves((const Cells*)by_condition, gene_chunks, chunk, held, 0, 1, held_count);
                const Signs before = first ? Signs{} : gene_sign[chunk];
                Signs after;
#pragma unroll
                for (int i = 0; i < ROW_ALIGNMENT; ++i) {
                    after.at[i] = best_sign(sums.absent[i], sums.lean[i]);
                    if (after.at[i] != before.at[i])
                        gene_moves[atomicAdd(&gene_move_count, 1)] =
                            move_of(chunk * ROW_ALIGNMENT + i, before.at[i], after.at[i]);
                }
                gene_sign[chunk] = after;
            }
            __syncthreads();

            if (threadIdx.x == 0) held_count = changed = 0, weight = fingerprint = 0;
            for (int item = threadIdx.x; item < groups * condition_chunks; item += THREADS) {
                const int chunk = item % condition_chunks;
                const Sums sums = sum_moves((const Cells*)by_gene, condition_chunks, chunk, gene_moves,
                                            item / condition_chunks, groups, gene_move_count);
#pragma unroll
                for (int i = 0; i < ROW_ALIGNMENT; ++i) {
                    if (sums.absent[i]) atomicAdd(&absent[chunk * ROW_ALIGNMENT + i], sums.absent[i]);
                    if (sums.lean[i]) atomicAdd(&lean[chunk * ROW_ALIGNMENT + i], sums.lean[i]);
                }
            }
            __syncthreads();

            if (threadIdx.x == 0) gene_move_count = 0;
            for (int condition = threadIdx.x; condition < conditions; condition += THREADS) {
                int sign = condition_sign[condition];
                const int cost = absent[condition], pull = lean[condition];
                const int worth = (sign & 1) * cost + sign * pull;
                if (sign) {
                    atomicAdd(&weight, (u64)(i64)worth);
                    atomicAdd(&fingerprint, (u64)(i64)sign * (u64)marks[condition]);
                }
                // Only a strict gain moves a condition, so the climb cannot go round in circles.
                if (max(cost + max(pull, -pull), 0) > worth) {
                    condition_sign[condition] = sign = best_sign(cost, pull);
                    atomicOr(&changed, 1);
                }
                if (sign) held[atomicAdd(&held_count, 1)] = move_of(condition, 0, sign);
            }
            __syncthreads();
            if (!changed) break;
        }
        if (threadIdx.x == 0) weights[seed] = (i64)weight, fingerprints[seed] = (i64)fingerprint;
    }
}
