tool_sources += files(
  'bins.c',
  'clocks.c',
  'filter.c',
  'flame.c',
  'timeline.c',
  'units.c',
)
