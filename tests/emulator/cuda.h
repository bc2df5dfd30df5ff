// Enough of CUDA for g++ to compile the kernels. scheduler.cpp runs them.
#include <math.h>
#include <string.h>

#include <type_traits>
#include <utility>

#include "scheduler.h"

#define __global__
#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so a static will do. Its section lets each block start from poison.
#define __shared__ static __attribute__((section("shared_memory")))
extern char __start_shared_memory[] __attribute__((weak, visibility("hidden")));
extern char __stop_shared_memory[] __attribute__((weak, visibility("hidden")));

constexpr int warpSize = emulator::WARP;

#define VECTORS(name, T)                                    \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };      \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char)
VECTORS(short, short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
VECTORS(float, float)
VECTORS(double, double)
#undef VECTORS

namespace emulator {

template <class To, class From> To same_bits(From from) {
    To to{};
    memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

// Lane `source`'s value, or the caller's own when `source` is outside its group of `width` lanes.
template <class T> auto shuffle(unsigned mask, T value, int source, int width) {
    auto widened = +value;
    static_assert(sizeof widened <= sizeof(Word));
    const Word* offered = meet_warp(mask, same_bits<Word>(widened), "shuffle").values;
    if (source < 0 || source / width != lane() / width) return widened;
    return same_bits<decltype(widened)>(offered[source]);
}

template <class T, class Change> T atomically(T* address, Change change) {
    let_others_run();
    const T old = *address;
    *address = change(old);
    return old;
}

// How Python sees a parameter: a pointer or not, then the kind and the bytes of its type.
template <class P> Parameter parameter() {
    using T = std::remove_cv_t<std::remove_pointer_t<P>>;
    if constexpr (std::is_void_v<T>) return {true, 'V', 1};
    else return {std::is_pointer_v<P>,
                 std::is_floating_point_v<T> ? 'f' : std::is_integral_v<T> ? 'i' : 'V', sizeof(T)};
}

template <auto kernel, class... P, size_t... I>
void call(void (*)(P...), const Word* arguments, std::index_sequence<I...>) {
    kernel(same_bits<P>(arguments[I])...);
}

template <auto kernel, class... P> Kernel describe(void (*)(P...), int max_threads = 1024, int = 0) {
    const auto body = [](const Word* arguments) {
        call<kernel>(kernel, arguments, std::index_sequence_for<P...>());
    };
    return {body, __start_shared_memory, __stop_shared_memory, max_threads, sizeof...(P),
            {parameter<P>()...}};
}

}  // namespace emulator

#define __syncthreads() ((void)emulator::meet_block(__LINE__, false))
#define __syncthreads_count(vote) emulator::meet_block(__LINE__, vote)
#define __syncthreads_or(vote) (emulator::meet_block(__LINE__, vote) > 0)
#define __syncthreads_and(vote) (emulator::meet_block(__LINE__, !(vote)) == 0)
inline long long clock64() { return 100 * steps_run; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __syncwarp(unsigned mask = ~0u) { emulator::meet_warp(mask, 0, "syncwarp"); }
inline unsigned __ballot_sync(unsigned mask, bool vote) {
    return emulator::meet_warp(mask, vote, "vote").ballot;
}
inline int __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }

#define SHUFFLE(name, source)                                                        \
    template <class T> auto name(unsigned mask, T value, int n, int width = warpSize) { \
        const int lane = emulator::lane();                                           \
        return emulator::shuffle(mask, value, source, width);                        \
    }
SHUFFLE(__shfl_sync, lane / width * width + (n & (width - 1)))
SHUFFLE(__shfl_up_sync, lane - n)
SHUFFLE(__shfl_down_sync, lane + n)
SHUFFLE(__shfl_xor_sync, lane ^ n)
#undef SHUFFLE

template <class A, class B> std::common_type_t<A, B> min(A a, B b) {
    using T = std::common_type_t<A, B>;
    return T(b) < T(a) || a != a ? T(b) : T(a);
}
template <class A, class B> std::common_type_t<A, B> max(A a, B b) {
    using T = std::common_type_t<A, B>;
    return T(b) > T(a) || a != a ? T(b) : T(a);
}

#define ATOMIC(name, result)                                           \
    template <class T> T name(T* address, std::common_type_t<T> value) { \
        return emulator::atomically(address, [=](T old) -> T { return result; }); \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicExch, value)
#undef ATOMIC
template <class T> T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
    return emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}

template <class T> T __ldg(const T* address) { return *address; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline long long __double_as_longlong(double x) { return emulator::same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return emulator::same_bits<double>(x); }
inline int __float_as_int(float x) { return emulator::same_bits<int>(x); }
inline float __int_as_float(int x) { return emulator::same_bits<float>(x); }
// `volatile` keeps these from being fused with a neighbour, which is what they are for.
inline double __dadd_rn(double a, double b) { volatile double x = a, y = b; return x + y; }
inline double __dmul_rn(double a, double b) { volatile double product = a * b; return product; }
