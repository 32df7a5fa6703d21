/* The stack half of a context switch: see context.h. */
#include "runtime/arch/asm.h"

FUNCTION(wf_stack_switch)
        SAVE(%rbp)
        SAVE(%rbx)
        SAVE(%r12)
        SAVE(%r13)
        SAVE(%r14)
        SAVE(%r15)
        mov     %rsp, (%rdi)
        mov     %rsi, %rsp
        RESTORE(%r15)
        RESTORE(%r14)
        RESTORE(%r13)
        RESTORE(%r12)
        RESTORE(%rbx)
        RESTORE(%rbp)
        ret
END(wf_stack_switch)

FUNCTION(wf_stack_first_call)
        .cfi_undefined %rip
        mov     %rbx, %rdi
        call    *%r12
        ud2
END(wf_stack_first_call)

FUNCTION(wf_anchor_call)
        SAVE(%rbp)
        SAVE(%rbx)
        SAVE(%r12)
        SAVE(%r13)
        SAVE(%r14)
        SAVE(%r15)
        SAVE(%rax)                      /* aligns the stack */
        mov     %rsp, (%rdx)
LABEL(wf_anchor_call_again)
        call    *%rsi
        RESTORE(%rax)
        RESTORE(%r15)
        RESTORE(%r14)
        RESTORE(%r13)
        RESTORE(%r12)
        RESTORE(%rbx)
        RESTORE(%rbp)
        ret
END(wf_anchor_call)
