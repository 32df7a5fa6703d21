#include "runtime/base/base.h"

#pragma GCC visibility push(hidden)
extern char __start_wf_state[], __stop_wf_state[];
#pragma GCC visibility pop

void wf_state_clear(void) {
    __builtin_memset(__start_wf_state, 0, (uintptr_t)__stop_wf_state - (uintptr_t)__start_wf_state);
}
