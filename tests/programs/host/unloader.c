/* Unloads the runtime's library, and then does all that the runtime has hooks for. */
#include "host.h"

static void *use_library(void *unused)
{
    void *library = dlopen("bin/carrier", RTLD_NOW);

    CHECK(library);
    ((void (*)(unsigned long))dlsym(library, "plugin_work"))(setting("FINALIZE", 0));
    CHECK(dlclose(library) == 0);
    BURN(0.02);
    return unused;
}

int main(void)
{
    run_threads(1, use_library);
    use_library(NULL);
    pid_t child = fork();
    if (child == 0)
        exit(0);
    await_success(child);
    return 0;
}
