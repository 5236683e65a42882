#include "cli/dispatch.h"

int main(int argc, char **argv)
{
    return sp_cli_run(argv + (argc > 0));
}
