tool_sources += files(
  'annotate.c',
  'json.c',
  'lines.c',
  'lines_json.c',
  'lines_text.c',
  'listing.c',
  'names.c',
  'outfile.c',
  'quality.c',
  'regions_json.c',
  'regions_text.c',
  'regions_tree.c',
  'table.c',
  'terminal.c',
)
tool_dependencies += dependency('jansson', version: '>= 2.11')
subdir('html')
