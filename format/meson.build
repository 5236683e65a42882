format_sources = files(
  'calls.c',
  'catalog.c',
  'checksum.c',
  'columns.c',
  'drain.c',
  'emitter.c',
  'files.c',
  'keyed.c',
  'live.c',
  'pages.c',
  'result_folder.c',
  'rows.c',
  'salvage.c',
  'samples.c',
  'samples_output.c',
  'scan.c',
  'task_export.c',
  'tasks.c',
  'timescale.c',
  'trace_output.c',
  'utf8.c',
)

format_hdf5_sources = files(
  'hdf5_io.c',
  'hdf5_output.c',
  'hdf5_schema.c',
)
