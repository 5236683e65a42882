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
