/* The system calls that C cannot make: see syscall.h. */
#include "runtime/arch/asm.h"
#include <sys/syscall.h>

/* Loads the struct wf_call at %r11. */
.macro load_call
        mov     0(%r11), %rax
        mov     8(%r11), %rdi
        mov     16(%r11), %rsi
        mov     24(%r11), %rdx
        mov     32(%r11), %r10
        mov     40(%r11), %r8
        mov     48(%r11), %r9
.endm

/* %rcx is zero until the syscall instruction has run. That tells a call the kernel has wound
 * back for a restart from one that never began. */
.macro interruptible name, window, window_end
FUNCTION(\name)
        mov     %rdi, %r11
        push    %rsi
        .cfi_adjust_cfa_offset 8
        load_call
        pop     %r11
        .cfi_adjust_cfa_offset -8
        xor     %ecx, %ecx
LABEL(\window)
        testl   $WF_ATTEND_INTERRUPT, (%r11)
        jnz     1f
        syscall
LABEL(\window_end)
        ret
1:      mov     $-WF_ERESTARTNOINTR, %rax
        ret
END(\name)
.endm

.macro clone name, site
FUNCTION(\name)
        SAVE(%rbx)
        SAVE(%r12)
        SAVE(%r13)
        mov     %rsi, %rbx
        mov     %rdx, %r12
        mov     %rcx, %r13
        mov     %rdi, %r11
        load_call
        syscall
LABEL(\site)
        test    %rax, %rax
        jz      clone_child
        RESTORE(%r13)
        RESTORE(%r12)
        RESTORE(%rbx)
        ret
END(\name)
.endm

/* Each comes twice, so that a seccomp filter can tell the program's calls from weft's. */
        interruptible wf_syscall_interruptible, wf_syscall_window, wf_syscall_window_end
        interruptible wf_own_syscall_interruptible, wf_own_window, wf_own_window_end
        clone   wf_syscall_clone_for_program, wf_program_clone_site
        clone   wf_syscall_clone, wf_own_clone_site

clone_child:
        .cfi_startproc
        .cfi_undefined %rip
        mov     %rbx, %rsp
        and     $-16, %rsp
        xor     %ebp, %ebp
        mov     %r13, %rdi
        call    *%r12
        ud2
        .cfi_endproc

FUNCTION(wf_syscall_sigreturn)
        mov     %rdi, %rsp
        jmp     wf_signal_restorer
END(wf_syscall_sigreturn)

/* Unwinders know a signal frame by these very bytes, and by the name, where there is no CFI. */
        nop
LABEL(wf_signal_restorer)
__restore_rt:
        movq    $SYS_rt_sigreturn, %rax
        syscall
        ud2
