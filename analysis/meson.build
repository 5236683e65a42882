tool_sources += files(
  'bins.c',
  'clocks.c',
  'timeline.c',
)
