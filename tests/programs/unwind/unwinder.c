/* The unwinder alone, for programs that take their own samples. */
#include "format/checksum.c"
#include "format/pages.c"
#ifdef SP_PORTABLE
#include "sampler/capture_portable_sources.h"
#else
#include "sampler/capture_elf_sources.h"
#endif
