/* Makes process_vm_readv fail if DENY_COPY is set, as some containers do. */
#ifndef DENY_H
#define DENY_H

#include "driver.h"

#include "../deny_call.h"

static inline void deny_copy_if_asked(void)
{
    if (getenv("DENY_COPY"))
        REQUIRE(deny_call(SYS_process_vm_readv));
}

#endif
