# The fuzz targets need clang and sanitizers whatever the main build uses. scripts/fuzz runs this.
READERS = feed file input intervals journal_input merge nesting profile read_samples read_trace \
          snapshot
SOURCES = $(filter-out format/hdf5_%,$(wildcard format/*.c)) $(READERS:%=profile/%.c) \
          tests/fuzz/fuzz.c
FLAGS = -g1 -O0 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(addprefix $(OUT)/,spt sps spj live): $(OUT)/%: $(OUT)/tests/fuzz/%.o $(SOURCES:%.c=$(OUT)/%.o)
	clang $(FLAGS) $^ $(shell pkg-config --libs glib-2.0) -o $@

$(OUT)/%.o: %.c $(wildcard format/*.h profile/*.h tests/fuzz/*.h)
	mkdir -p $(@D)
	clang $(FLAGS) -std=c11 -D_GNU_SOURCE -DSP_PAGES_FROM_HEAP -I. \
	    $(shell pkg-config --cflags glib-2.0) -c $< -o $@
