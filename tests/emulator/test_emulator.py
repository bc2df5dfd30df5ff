"""The emulator does what CUDA does, and is no more forgiving than CuPy."""

import numpy as np
import pytest

from tests.emulator import EmulatedCupy, KernelFault

SOURCE = r"""
extern "C" __global__ void __launch_bounds__(128) reverse(int* values, int barrier) {
    __shared__ int tile[128];
    tile[threadIdx.x] = values[threadIdx.x];
    if (barrier) __syncthreads();
    values[threadIdx.x] = tile[127 - threadIdx.x];
}
extern "C" __global__ void warp_operations(int* out, unsigned long long* total) {
    const int lane = threadIdx.x % 32;
    int* mine = out + 5 * threadIdx.x;
    mine[0] = __shfl_sync(~0u, lane, 3, 8);
    mine[1] = __shfl_up_sync(~0u, lane, 2);
    mine[2] = __shfl_down_sync(~0u, lane, 2, 16);
    mine[3] = __shfl_xor_sync(~0u, lane, 5);
    if (lane >= 20) return;
    mine[4] = __ballot_sync(~0u, lane % 2);
    atomicAdd(total, 1ull << 33);
}
extern "C" __global__ void diverge() {
    if (threadIdx.x % 2) __syncthreads();
    else __syncwarp();
}
"""


@pytest.fixture
def cp():
    return EmulatedCupy(capacity=10_000)


@pytest.mark.parametrize("barrier", [1, 0])
def test_a_missing_barrier_changes_the_answer(cp, barrier):
    values = cp.arange(128, dtype=np.int32)
    cp.RawKernel(SOURCE, "reverse")((1,), (128,), (values, np.int32(barrier)))
    assert (values.tolist() == list(range(127, -1, -1))) == barrier


def test_a_deadlock_is_reported_and_later_warp_operations_follow_cuda(cp):
    with pytest.raises(KernelFault, match="deadlock"):
        cp.RawKernel(SOURCE, "diverge")((1,), (32,), ())
    out, total = cp.zeros((64, 5), np.int32), cp.zeros(1, np.uint64)
    cp.RawKernel(SOURCE, "warp_operations")((3, 2), (64,), (out, total))
    lane = np.arange(64) % 32
    expected = [
        lane // 8 * 8 + 3,
        np.where(lane >= 2, lane - 2, lane),
        np.where(lane % 16 < 14, lane + 2, lane),
        lane ^ 5,
        np.where(lane < 20, 0xAAAAA, 0),
    ]
    np.testing.assert_array_equal(out.get().T, expected)
    assert total.item() == 6 * 40 * 2**33


def test_a_launch_must_match_the_signature(cp):
    reverse = cp.RawKernel(SOURCE, "reverse")
    values, one = cp.zeros(256, np.int32), np.int32(1)
    for grid, block, arguments, message in [
        (1, 128, (values, 1), "takes int32, not int64"),
        (1, 128, (values.astype(np.float32), one), "takes int32, not float32"),
        (1, 128, (values.get(), one), "takes a device array"),
        (1, 128, (values[::2], one), "not C-contiguous"),
        (1, 128, (values,), "takes 2 arguments"),
        (1, 256, (values, one), "at most 128 threads"),
        (0, 128, (values, one), "invalid grid"),
    ]:
        with pytest.raises(KernelFault, match=message):
            reverse((grid,), (block,), arguments)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda cp, a: a + np.ones(3),
        lambda cp, a: np.ones(3) * a,
        lambda cp, a: np.asarray(a),
        lambda cp, a: np.ones(3)[a > 0],
        lambda cp, a: cp.concatenate([a, np.ones(3)]),
        lambda cp, a: cp.add(a, a, where=a > 0),
        lambda cp, a: cp.sum(a, initial=0),
        lambda cp, a: a.max(initial=0),
        lambda cp, a: a[: (a > 0).sum()],
        lambda cp, a: a.get(out=np.empty(3, np.float32)),
        lambda cp, a: cp.maximum.accumulate(a),
        lambda cp, a: cp.errstate,
        lambda cp, a: a**2,
        lambda cp, a: cp.power(a, 2),
    ],
)
def test_what_cupy_refuses_is_refused(cp, mistake):
    with pytest.raises((TypeError, AttributeError, NotImplementedError)):
        mistake(cp, cp.ones(3))


def test_array_code_gives_numpys_answers(cp):
    def work(xp, a):
        a = xp.where(a > 2, a, -a) @ a.T
        a[0] /= 0
        return xp.maximum(a, 1 - a).sum(axis=1)[xp.argsort(a[1])]

    host = np.arange(12.0).reshape(3, 4)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(work(cp, cp.asarray(host)).get(), work(np, host))


def test_memory_starts_poisoned_runs_out_and_comes_back(cp):
    first = cp.empty(1000)[:10]
    assert first.min() > 1e200
    with pytest.raises(cp.cuda.memory.OutOfMemoryError):
        cp.zeros(1000)
    del first
    assert cp.cuda.Device().mem_info == (10_000, 10_000)


def test_the_pinned_pool_rounds_up_stages_uploads_and_keeps_its_blocks():
    cp = EmulatedCupy(lockable=4096)
    for _ in range(2):
        cp.asarray(np.zeros(1025, np.uint8))
    assert cp.device.pinned == 2048
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError):
        cp.cuda.alloc_pinned_memory(2049)
