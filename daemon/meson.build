# Watching running programs.
tool_sources += files(
  'control.c',
  'journal_tail.c',
  'live_files.c',
  'sample_tail.c',
  'slice.c',
  'watch.c',
  'watch_counts.c',
  'watch_poll.c',
  'window.c',
)

# Sampling a program from outside.
tool_sources += files(
  'attach_cpu.c',
  'attach_journal.c',
  'attach_mappings.c',
  'attach_module.c',
  'attach_perf_events.c',
  'attach_perf_records.c',
  'attach_ptrace.c',
  'attach_session.c',
  'attach_target.c',
  'attach_unwind.c',
)
# Only the part for other processes. libunwind.so itself defines backtrace and the functions behind
# C++ exceptions, which plugins of HDF5 and MPI use, so it must load after libc and libgcc_s.
tool_dependencies += [
  declare_dependency(link_args: cc.get_supported_link_arguments(
    '-Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state')),
  cc.find_library('unwind-generic', has_headers: 'libunwind.h'),
]

# The service: history, HTTP and the live page.
tool_sources += files(
  'access.c',
  'connections.c',
  'debug_store.c',
  'history.c',
  'history_file.c',
  'known_run.c',
  'metrics.c',
  'recovery.c',
  'registry.c',
  'routes.c',
  'scene.c',
  'server.c',
  'state_folder.c',
  'view_diff.c',
  'views.c',
)
tool_dependencies += [
  dependency('libevent', version: '>= 2.1', include_type: 'system'),
  dependency('libevent_pthreads', include_type: 'system'),
]
tool_sources += custom_target('live_script.c',
  input: files('page/controls.js', 'page/changes.js', 'page/live.js'),
  output: 'live_script.c',
  command: [embed, '@OUTPUT@', 'sp_live_script', '@INPUT@'],
)
tool_sources += custom_target('live_style.c',
  input: files('page/live.css'),
  output: 'live_style.c',
  command: [embed, '@OUTPUT@', 'sp_live_style', '@INPUT@'],
)

# systemd looks under share/ of /usr, /usr/local and ~/.local alike.
configure_file(
  input: 'scope-profiler.service.in',
  output: 'scope-profiler.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('datadir') / 'systemd' / 'user',
)
