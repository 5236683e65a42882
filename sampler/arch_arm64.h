/* The arm64 variant of arch.h. */
#ifndef SP_SAMPLER_ARCH_ARM64_H
#define SP_SAMPLER_ARCH_ARM64_H

#include "format/base.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#define SP_REGISTERS 32
#define SP_REG_FRAME 29
#define SP_REG_RETURN 30
#define SP_REG_STACK 31
#define SP_SIGNAL_CONTEXT_AT sizeof(siginfo_t)
#define SP_CALL_PUSHES 0
#define SP_CONTEXT_PC sp_arch_context_offset(SP_REGISTERS)

SP_INLINE size_t sp_arch_context_offset(unsigned number)
{
    /* The kernel saves the fault address, x0-x30, sp and pc, in that order. */
    return offsetof(ucontext_t, uc_mcontext) + (1 + number) * sizeof(uint64_t);
}

SP_INLINE uintptr_t sp_arch_load(uintptr_t address)
{
    uintptr_t value;
    __asm__ volatile("ldr %0, [%1]" : "=r"(value) : "r"(address));
    return value;
}

SP_INLINE uintptr_t sp_arch_strip(uintptr_t address)
{
    /* xpaclri, which does nothing on a processor that signs no addresses. */
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

SP_INLINE uint32_t sp_instruction_at(const uint8_t *code, ptrdiff_t index)
{
    uint32_t instruction;
    memcpy(&instruction, code + 4 * index, sizeof instruction);
    return instruction;
}

SP_INLINE bool sp_arch_is_signal_return(const uint8_t *code, bool interrupted)
{
    const char *sigreturn = "\x68\x11\x80\xd2\x01\x00\x00\xd4"; /* mov x8, #139; svc #0 */
    return memcmp(code, sigreturn, 8) == 0 || (interrupted && memcmp(code - 4, sigreturn, 8) == 0);
}

SP_INLINE bool sp_arch_may_start_fiber(const uint8_t *code)
{
    uint32_t before = sp_instruction_at(code, -1);
    bool after_bl = (before & 0xfc000000) == 0x94000000;
    bool after_blr = (before & 0xfefff000) == 0xd63f0000;
    return !after_bl && !after_blr;
}

SP_INLINE bool sp_arch_is_jump_stub(const uint8_t *code)
{
    /* An entry is adrp x16; ldr x17; add x16; br x17, and may start with a landing pad. */
    for (ptrdiff_t first = -3; first <= 1; first++) {
        if ((sp_instruction_at(code, first) & 0x9f00001f) == 0x90000010 &&
            (sp_instruction_at(code, first + 1) & 0xffc003ff) == 0xf9400211)
            return true;
    }
    return false;
}

#endif
