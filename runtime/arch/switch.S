/* The stack half of a context switch: see context.h. */
#include "runtime/arch/asm.h"

/* The registers that a function call preserves. */
.macro save_preserved
        SAVE(%rbp)
        SAVE(%rbx)
        SAVE(%r12)
        SAVE(%r13)
        SAVE(%r14)
        SAVE(%r15)
.endm
.macro restore_preserved
        RESTORE(%r15)
        RESTORE(%r14)
        RESTORE(%r13)
        RESTORE(%r12)
        RESTORE(%rbx)
        RESTORE(%rbp)
.endm

FUNCTION(wf_stack_switch)
        save_preserved
        mov     %rsp, (%rdi)
        mov     %rsi, %rsp
        restore_preserved
        ret
END(wf_stack_switch)

FUNCTION(wf_stack_first_call)
        .cfi_undefined %rip
        mov     %rbx, %rdi
        call    *%r12
        ud2
END(wf_stack_first_call)

FUNCTION(wf_anchor_call)
        save_preserved
        SAVE(%rax)                      /* aligns the stack */
        mov     %rsp, (%rdx)
LABEL(wf_anchor_call_again)
        call    *%rsi
        RESTORE(%rax)
        restore_preserved
        ret
END(wf_anchor_call)
