# The command: main, the command table, and one file per verb.
cli_sources = files(
  'annotate.c',
  'check.c',
  'attach.c',
  'command.c',
  'commands.c',
  'control.c',
  'comparing.c',
  'cpu_usage.c',
  'diff.c',
  'dispatch.c',
  'daemon.c',
  'export.c',
  'help.c',
  'import_native.c',
  'inputs.c',
  'inspect.c',
  'kept_file.c',
  'kept_lines.c',
  'messages.c',
  'native_lines.c',
  'options.c',
  'plot.c',
  'plot_options.c',
  'programs.c',
  'ps.c',
  'recover.c',
  'report.c',
  'top.c',
  'top_page.c',
  'top_regions.c',
  'top_scene.c',
  'top_screen.c',
  'top_session.c',
  'top_views.c',
  'sides.c',
  'tree_options.c',
  'runs.c',
  'output_folder.c',
  'recording.c',
  'run.c',
  'run_child.c',
  'run_environment.c',
  'run_journals.c',
  'run_program.c',
)

# The way from the installed tool to the preload library.
preload_from_tool = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / preload_dir,
  check: true).stdout().strip()

cli_dependencies = [tool_library, dependency('ncursesw')]
cli_library = declare_dependency(
  link_with: static_library('cli', cli_sources, dependencies: cli_dependencies,
                            c_args: '-DSP_PRELOAD_FROM_TOOL="@0@"'.format(preload_from_tool)),
  dependencies: cli_dependencies,
)
tool = executable('scope-profiler', 'main.c',
  dependencies: cli_library,
  install: true,
)

# A program of its own, so that the tool starts without MPI and runs where there is none.
mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
if mpi.found()
  executable('scope-profiler-mpi', 'main_mpi.c', dependencies: [cli_library, mpi], install: true)
endif

if meson.can_run_host_binaries()
  custom_target('manual',
    command: [executable('manual', 'manual.c', dependencies: cli_library), '@OUTPUT@'],
    output: ['man1', 'scope-profiler.bash'],
    install: true,
    install_dir: [get_option('mandir'), get_option('datadir') / 'bash-completion' / 'completions'],
  )
endif
