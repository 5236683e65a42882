// Built with SP_DISABLE_PROFILING and no recorder. Exits with the number of evaluated arguments.
#include "scope_profiler.hpp"

static int evaluated;

const char *name()
{
    evaluated++;
    return "";
}

sp_profiler *context()
{
    evaluated++;
    return nullptr;
}

int main()
{
    SP_PROFILE_FUNCTION();
    SP_PROFILE_FUNCTION_CTX(context());
    SP_PROFILE_SCOPE(name());
    SP_PROFILE_SCOPE("telltale one");
    SP_PROFILE_SCOPE_CTX(context(), "telltale two");
    return evaluated;
}
