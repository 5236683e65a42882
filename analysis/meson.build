tool_sources += files(
  'bins.c',
  'clocks.c',
  'durations.c',
  'filter.c',
  'flame.c',
  'regions.c',
  'regions_rank.c',
  'timeline.c',
  'units.c',
)
