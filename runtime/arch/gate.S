/* The way into the gate and out of it. Nothing here writes to the program's stack.
 *
 * A weft signal handler may land on any instruction, and divert.c tells four cases apart:
 *   [wf_gate_entry, wf_gate_entered)  as good as busy: attention is checked on the way out
 *   frame->busy                       the same
 *   [wf_gate_leaving, wf_gate_left)   the frame is intact, so start again at wf_gate_divert
 *   anywhere else                     program code: fill in the frame, go to wf_gate_divert
 */
#include "runtime/arch/asm.h"

#define AT(name, frame) WF_FRAME_##name(frame)

/* Every register that a system call preserves, except rbx and rsp. */
.macro each_register move, frame
        \move   %rax, WF_FRAME_RAX, \frame
        \move   %rdi, WF_FRAME_RDI, \frame
        \move   %rsi, WF_FRAME_RSI, \frame
        \move   %rdx, WF_FRAME_RDX, \frame
        \move   %r10, WF_FRAME_R10, \frame
        \move   %r8, WF_FRAME_R8, \frame
        \move   %r9, WF_FRAME_R9, \frame
        \move   %rbp, WF_FRAME_RBP, \frame
        \move   %r12, WF_FRAME_R12, \frame
        \move   %r13, WF_FRAME_R13, \frame
        \move   %r14, WF_FRAME_R14, \frame
        \move   %r15, WF_FRAME_R15, \frame
.endm
.macro store register, offset, frame
        mov     \register, \offset(\frame)
.endm
.macro load register, offset, frame
        mov     \offset(\frame), \register
.endm

/* Tells debuggers that DWARF register `number` is saved at `offset` in the frame at %rbx. */
.macro cfi_in_frame number, offset
        .cfi_escape 0x10, \number, 3, 0x73, (\offset & 0x7f) | 0x80, \offset >> 7
.endm

/* With the frame in %rcx and the resume address in %r11. Leaves the flags alone until saved. */
.macro save_program
        each_register store, %rcx
        mov     %rbx, AT(RBX, %rcx)
        mov     %rsp, AT(RSP, %rcx)
        mov     %r11, AT(RIP, %rcx)
        mov     AT(STACK, %rcx), %rsp
        pushfq
        pop     %rax
        mov     %rax, AT(FLAGS, %rcx)   /* clears cs and ss */
        movb    $0, AT(WHOLE, %rcx)
        mov     %rcx, %rbx
.endm

FUNCTION(wf_gate_entry)
        .cfi_undefined %rip
        mov     wf_current_frame@gottpoff(%rip), %rcx
        mov     %fs:(%rcx), %rcx
        jrcxz   1f
        jmp     2f
1:      lea     -2(%r11), %r11          /* not a G: run the original instruction */
        jmp     *%r11
2:      movb    $1, AT(BUSY, %rcx)
LABEL(wf_gate_entered)
        save_program
        mov     $WF_GATE_SYSCALL, %esi
        test    $WF_FLAGS_UNUSUAL, %eax /* popf is slow */
        jz      run_handler

/* With the frame in %rbx, marked busy, and the reason in %esi. */
LABEL(wf_gate_divert)
        mov     AT(STACK, %rbx), %rsp
        push    $0                      /* sigreturn cannot clear the nested-task flag */
        popfq
run_handler:
        .cfi_escape 0x0f, 4, 0x73, (WF_FRAME_RSP & 0x7f) | 0x80, WF_FRAME_RSP >> 7, 0x06
        cfi_in_frame 3, WF_FRAME_RBX
        cfi_in_frame 6, WF_FRAME_RBP
        cfi_in_frame 12, WF_FRAME_R12
        cfi_in_frame 13, WF_FRAME_R13
        cfi_in_frame 14, WF_FRAME_R14
        cfi_in_frame 15, WF_FRAME_R15
        cfi_in_frame 16, WF_FRAME_RIP
        mov     %rbx, %rdi
        call    *wf_gate_handler(%rip)
        .cfi_undefined %rip
LABEL(wf_gate_leaving)
        movb    $0, AT(BUSY, %rbx)
        cmpl    $0, AT(ATTENTION, %rbx)
        jne     3f
        cmpb    $0, AT(WHOLE, %rbx)
        jne     2f
        mov     %rbx, %rcx
        mov     AT(FLAGS, %rcx), %r11d
        test    $WF_FLAGS_UNUSUAL, %r11d
        jnz     4f
        mov     %r11d, %eax             /* the arithmetic flags alone, without popf */
        xchg    %al, %ah
        and     $0x08, %al
        add     $0x78, %al              /* overflows if the overflow flag was set */
        sahf
1:      each_register load, %rcx
        mov     AT(RBX, %rcx), %rbx
        mov     AT(RSP, %rcx), %rsp
        mov     AT(RIP, %rcx), %rcx
        jmp     *%rcx
4:      push    %r11
        popfq
        jmp     1b
2:      movzwl  AT(SS, %rbx), %eax      /* only iretq sets rip, rsp and the flags at once */
        push    %rax
        pushq   AT(RSP, %rbx)
        mov     AT(FLAGS, %rbx), %eax
        push    %rax
        movzwl  AT(CS, %rbx), %eax
        push    %rax
        pushq   AT(RIP, %rbx)
        each_register load, %rbx
        mov     AT(RCX, %rbx), %rcx
        mov     AT(R11, %rbx), %r11
        mov     AT(RBX, %rbx), %rbx
        iretq
3:      movb    $1, AT(BUSY, %rbx)
LABEL(wf_gate_left)
        mov     $WF_GATE_ATTEND, %esi
        jmp     wf_gate_divert
END(wf_gate_entry)

FUNCTION(wf_gate_first_entry)
        .cfi_undefined %rip
        mov     $WF_GATE_START, %esi
        mov     AT(STACK, %rbx), %rsp
        jmp     run_handler
END(wf_gate_first_entry)

FUNCTION(wf_gate_call)
        mov     %rdi, %rax
        mov     %rsi, %rdi
        mov     %rdx, %rsi
        mov     %rcx, %rdx
        mov     %r8, %r10
        mov     %r9, %r8
        mov     8(%rsp), %r9
1:      mov     16(%rsp), %rcx
        lea     2f(%rip), %r11
        movb    $1, AT(BUSY, %rcx)
        jmp     gate_call_entered
        .byte   0xeb, 1b - 2f           /* stands for the syscall instruction in a restart */
2:      ret
END(wf_gate_call)

gate_call_entered:
        save_program
        mov     $WF_GATE_CALL, %esi
        jmp     run_handler
