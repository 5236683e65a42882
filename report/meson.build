tool_sources += files(
  'json.c',
  'outfile.c',
  'table.c',
  'terminal.c',
)
tool_dependencies += dependency('jansson', version: '>= 2.11')
