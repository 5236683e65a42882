# Watching running programs.
tool_sources += files(
  'control.c',
  'journal_tail.c',
  'live_files.c',
  'sample_tail.c',
  'slice.c',
  'watch.c',
  'watch_counts.c',
  'watch_poll.c',
  'window.c',
)

# Sampling a program from outside.
tool_sources += files(
  'attach_cpu.c',
  'attach_journal.c',
  'attach_mappings.c',
  'attach_module.c',
  'attach_perf_events.c',
  'attach_perf_records.c',
  'attach_ptrace.c',
  'attach_session.c',
  'attach_target.c',
  'attach_unwind.c',
)
# Only the part for other processes, and after libstdc++. libunwind.so itself defines backtrace and
# the functions behind C++ exceptions, so it must load after libc and libgcc_s.
tool_dependencies += cc.find_library('unwind-generic', has_headers: 'libunwind.h')
