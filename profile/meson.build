tool_sources += files(
  'discover.c',
  'feed.c',
  'file.c',
  'input.c',
  'intervals.c',
  'journal_input.c',
  'load.c',
  'merge.c',
  'nesting.c',
  'parallel.c',
  'profile.c',
  'read_samples.c',
  'read_trace.c',
  'readers.c',
  'recover.c',
  'review.c',
  'snapshot.c',
)

tool_sources += format_hdf5_sources
tool_dependencies += dependency('hdf5', language: 'c', include_type: 'system')
