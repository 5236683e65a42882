tool_sources += files(
  'discover.c',
  'file.c',
  'from_catalog.c',
  'hdf5_file.c',
  'hdf5_filters.c',
  'hdf5_input.c',
  'hdf5_native.c',
  'hdf5_tasks.c',
  'hex.c',
  'import_calls.c',
  'import_load.c',
  'import_native.c',
  'import_plan.c',
  'import_replay.c',
  'import_tables.c',
  'import_write.c',
  'input.c',
  'interval_merge.c',
  'interval_stretches.c',
  'intervals.c',
  'journal_calls.c',
  'journal_check.c',
  'journal_counts.c',
  'journal_input.c',
  'leftovers.c',
  'load.c',
  'merge.c',
  'metadata.c',
  'nesting.c',
  'open_calls.c',
  'parallel.c',
  'profile.c',
  'profile_wire.c',
  'read_hdf5.c',
  'read_hdf5_native.c',
  'read_journal.c',
  'read_samples.c',
  'read_trace.c',
  'readers.c',
  'recover.c',
  'repeats.c',
  'review.c',
  'sampled_event.c',
  'snapshot.c',
  'stretches.c',
  'tallies.c',
  'tally_set.c',
  'tasks.c',
  'team.c',
  'wire.c',
  'write_behind.c',
)

tool_sources += format_hdf5_sources
tool_dependencies += hdf5

# Decoders for compressed Python profiles. Without one, the reader names the missing filter.
foreach library, macro : {'liblzf': 'SP_HAVE_LZF', 'libzstd': 'SP_HAVE_ZSTD'}
  decoder = dependency(library, required: false, include_type: 'system')
  if decoder.found()
    tool_dependencies += declare_dependency(dependencies: decoder, compile_args: '-D' + macro)
  endif
endforeach
