/* A library that carries the runtime, for a program that knows nothing of it. */
#include "host.h"

void plugin_work(unsigned long finalize)
{
    begin_run();
    work_in("library", 0.02);
    if (finalize)
        end_run();
}
