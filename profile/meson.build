tool_sources += files(
  'input.c',
  'merge.c',
  'parallel.c',
  'profile.c',
  'readers.c',
)
