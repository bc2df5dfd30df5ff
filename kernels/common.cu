// Put in front of every kernel file. The constants repeat gpuclust/backends/seam.py, which also
// says what each kernel computes. NVRTC has no standard headers, so only built-in types are used.

typedef long long i64;
typedef unsigned long long u64;

constexpr int KEPT_BITS = 36;
constexpr int MISSING = 2;
constexpr int UNIT = 256;
constexpr int MAX_WEIGHT = 4095;
constexpr int MAX_DEGREE = 64;
constexpr int MAX_SEED_SIZE = 10;
constexpr int WARM_UP_COLUMNS = 12;
constexpr int ROW_ALIGNMENT = 8;

enum Term { SQUARED, SQUARED_OBSERVED, ABSOLUTE, CANBERRA, LARGEST, PRODUCT };
enum Operand { VALUE, FILLED, SQUARE, PRESENT, IS_ZERO };

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

__device__ inline i64 thread_number() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

// A thread block's turn on the card. A search returns when its turn is over and is launched again,
// so that the host can show progress and a display's watchdog does not stop it.
struct Turn {
    i64 end;
    bool begun = false;
    __device__ Turn(i64 cycles) : end(clock64() + cycles) {}
    // Never true when first asked, so every launch gets something done.
    __device__ bool is_over() {
        const bool over = begun && clock64() > end;
        begun = true;
        return over;
    }
};

// The sum over a warp, in every lane.
template <typename T>
__device__ inline T warp_sum(T value) {
    for (int step = WARP / 2; step > 0; step /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, step);
    return value;
}
