tool_sources += files(
  'outfile.c',
)
