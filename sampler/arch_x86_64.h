/* The x86-64 variant of arch.h. */
#ifndef SP_SAMPLER_ARCH_X86_64_H
#define SP_SAMPLER_ARCH_X86_64_H

#include "format/base.h"

#include <string.h>
#include <ucontext.h>

#define SP_REGISTERS 17
#define SP_REG_FRAME 6
#define SP_REG_STACK 7
#define SP_REG_RETURN 16
#define SP_SIGNAL_CONTEXT_AT 0
#define SP_CALL_PUSHES 8
#define SP_CONTEXT_PC sp_arch_context_offset(SP_REG_RETURN)

SP_INLINE size_t sp_arch_context_offset(unsigned number)
{
    /* The kernel saves r8-r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip, in that order. */
    static const uint8_t slots[SP_REGISTERS] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
                                                1,  2,  3,  4,  5, 6, 7,  16};
    return offsetof(ucontext_t, uc_mcontext) + slots[number] * sizeof(uint64_t);
}

SP_INLINE uintptr_t sp_arch_load(uintptr_t address)
{
    uintptr_t value;
    __asm__ volatile("mov{q (%1), %0| %0, [%1]}" : "=r"(value) : "r"(address));
    return value;
}

SP_INLINE uintptr_t sp_arch_strip(uintptr_t address)
{
    return address;
}

SP_INLINE const uint8_t *sp_skip_endbr64(const uint8_t *code)
{
    return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? code + 4 : code;
}

SP_INLINE bool sp_arch_is_signal_return(const uint8_t *code, bool interrupted)
{
    const char *sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"; /* mov $15, %rax; syscall */
    return memcmp(code, sigreturn, 9) == 0 || (interrupted && memcmp(code - 7, sigreturn, 9) == 0);
}

SP_INLINE bool sp_arch_may_start_fiber(const uint8_t *code)
{
    return memcmp(sp_skip_endbr64(code), "\x48\x89\xdc", 3) == 0; /* mov %rbx, %rsp */
}

SP_INLINE bool sp_arch_is_jump_stub(const uint8_t *code)
{
    code = sp_skip_endbr64(code);
    code += code[0] == 0xf2;                   /* bnd */
    return code[0] == 0xff && code[1] == 0x25; /* jmp *slot(%rip) */
}

#endif
