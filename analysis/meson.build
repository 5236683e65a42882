tool_sources += files(
  'bins.c',
  'clocks.c',
  'flame.c',
  'timeline.c',
)
