// What the kernels (cuda.h) and Python (launch.py) see of the scheduler.
struct dim3 { unsigned x, y, z; };
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern "C" unsigned long long steps_run;

namespace emulator {

constexpr int WARP = 32;
using Word = unsigned long long;

struct Parameter { bool pointer; char kind; int bytes; };
struct Kernel {
    void (*body)(const Word* arguments);
    char *shared_start, *shared_stop;
    int max_threads, parameter_count;
    Parameter parameters[64];
};
// What the lanes brought to a meeting. A lane that was not there brought poison.
struct Meeting { Word values[WARP]; unsigned ballot; };

int lane();
void let_others_run();
int meet_block(int line, bool vote);  // returns the number of votes
const Meeting& meet_warp(unsigned mask, Word value, const char* operation);

}  // namespace emulator
