/* The files that implement capture.h and modules.h on every other system. */
#include "sampler/capture_portable.c"
#include "sampler/module_table.c"
#ifdef __APPLE__
#include "sampler/modules_macos.c"
#else
#include "sampler/elf_image.c"
#include "sampler/modules_posix.c"
#endif
