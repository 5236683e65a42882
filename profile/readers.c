#include "profile/readers.h"

const SpReader sp_readers[] = {
    {0},
};
