tool_sources += files(
  'input.c',
  'merge.c',
  'profile.c',
  'readers.c',
)
