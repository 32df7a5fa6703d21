/* Macros for the assembly files. */
#ifndef WF_ARCH_ASM_H
#define WF_ARCH_ASM_H
#ifdef __ASSEMBLER__

#include "runtime/arch/layout.h"

/* clang-format off */
#define LABEL(name) .globl name; .hidden name; name:
#define FUNCTION(name) .p2align 4; .type name, @function; LABEL(name) .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define SAVE(reg) push reg; .cfi_adjust_cfa_offset 8; .cfi_rel_offset reg, 0
#define RESTORE(reg) pop reg; .cfi_adjust_cfa_offset -8; .cfi_restore reg

.section .note.GNU-stack, "", @progbits
.text
/* clang-format on */

#endif
#endif
