#include "profile/visit.h"

static void note_open_call(void *open_calls, const struct sp_call *call, bool at_last)
{
    const SpOpenCall open = {call->thread, call->region};
    if (at_last)
        g_array_append_val(open_calls, open);
}

struct sp_call_visitor sp_open_calls_visitor(GArray *open_calls)
{
    return (struct sp_call_visitor){sp_ignore_begin, sp_ignore_end, note_open_call, open_calls};
}
