/* Offsets and constants that C and assembly share. context.h pins each offset. */
#ifndef WF_ARCH_LAYOUT_H
#define WF_ARCH_LAYOUT_H

#define WF_FRAME_R8 0
#define WF_FRAME_R9 8
#define WF_FRAME_R10 16
#define WF_FRAME_R11 24
#define WF_FRAME_R12 32
#define WF_FRAME_R13 40
#define WF_FRAME_R14 48
#define WF_FRAME_R15 56
#define WF_FRAME_RDI 64
#define WF_FRAME_RSI 72
#define WF_FRAME_RBP 80
#define WF_FRAME_RBX 88
#define WF_FRAME_RDX 96
#define WF_FRAME_RAX 104
#define WF_FRAME_RCX 112
#define WF_FRAME_RSP 120
#define WF_FRAME_RIP 128
#define WF_FRAME_FLAGS 136
#define WF_FRAME_CS 140
#define WF_FRAME_SS 142
#define WF_FRAME_STACK 144
#define WF_FRAME_ATTENTION 152
#define WF_FRAME_BUSY 156
#define WF_FRAME_WHOLE 157

/* Why a G is in the gate. */
#define WF_GATE_SYSCALL 0 /* a rewritten site */
#define WF_GATE_CALL 1    /* wf_gate_call: the vector registers are dead */
#define WF_GATE_TRAP 2    /* a site that raised SIGSYS */
#define WF_GATE_ATTEND 3  /* only to look at its attention word */
#define WF_GATE_FAULT 4
#define WF_GATE_START 5 /* it has never run */
#define WF_GATE_BIND 6  /* a trapped int $0x80 that needs an M of its own */

/* Attention bits that end a wait or skip a kernel call. */
#define WF_ATTEND_INTERRUPT 1

/* The kernel's own codes for an interrupted call. They never reach the program. */
#define WF_ERESTARTSYS 512    /* restart unless a handler without SA_RESTART runs */
#define WF_ERESTARTNOINTR 513 /* always restart */

/* A gate stack grows down from its origin and the saved vector registers lie above it. The
 * origin sits inside a page so that a G parked in the gate usually touches that page alone. */
#define WF_GATE_STACK_SIZE 32768
#define WF_GATE_STACK_ORIGIN (16384 + 2560)
#define WF_VECTOR_AREA_SIZE (WF_GATE_STACK_SIZE - WF_GATE_STACK_ORIGIN)

/* The flags that weft's own code cannot run with: trap, direction, nested task, alignment check. */
#define WF_FLAG_TRAP 0x100
#define WF_FLAGS_UNUSUAL 0x44500

#endif
