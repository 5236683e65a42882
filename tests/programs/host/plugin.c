#include "truth.h"

void plugin_work(unsigned long rounds)
{
    SPIN(rounds);
}
