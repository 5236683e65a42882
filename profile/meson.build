tool_sources += files(
  'input.c',
  'merge.c',
  'parallel.c',
  'profile.c',
  'readers.c',
)

tool_sources += format_hdf5_sources
tool_dependencies += dependency('hdf5', language: 'c', include_type: 'system')
