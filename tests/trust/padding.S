/* Functions without unwind tables or long instructions, as Go's are, for against-objdump. They are
 * never run. Each is far enough from the next to be planned alone. */
.macro function name
    .balign 32, 0x90
    .fill 256, 1, 0x90
    .globl \name
\name:
.endm

.macro short_call
    mov %rbx, %rdi
    syscall
.endm

    .text
function padding_after
    short_call
    ret
    .fill 8, 1, 0xcc

function padding_before
    ret
    .fill 8, 1, 0xcc
    short_call
    ret

function two_calls_share_it
    short_call
    call *%rbx
    short_call
    ret
    .fill 10, 1, 0xcc

function code_falls_into_it
    short_call
    call *%rbx
    .fill 6, 1, 0xcc

function a_branch_leads_into_it
    short_call
    jc 1f
    ret
1:  .fill 6, 1, 0xcc

/* The rest get no detour. */
function too_little
    short_call
    ret
    .fill 4, 1, 0xcc

function too_far
    ret
    .fill 5, 1, 0xcc
    .fill 122, 1, 0x90
    short_call
    ret

function a_branch_splits_the_instruction
    jc 1f + 1
1:  short_call
    ret
    .fill 8, 1, 0xcc

function next_function_starts_with_a_trap
    .fill 6, 1, 0x90 /* so that the next function is aligned */
    short_call
    ret
    .fill 4, 1, 0xcc
1:  int3
    ret

function its_caller
    call 1b
    ret

    .section .note.GNU-stack, "", @progbits
