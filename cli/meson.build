# The command: main, the command table, and one file per verb.
cli_sources = files(
  'annotate.c',
  'command.c',
  'commands.c',
  'export.c',
  'help.c',
  'import_native.c',
  'inputs.c',
  'inspect.c',
  'messages.c',
  'native_lines.c',
  'options.c',
  'plot.c',
  'plot_options.c',
  'recover.c',
  'report.c',
  'tree_options.c',
  'runs.c',
)

cli_library = declare_dependency(
  link_with: static_library('cli', cli_sources, dependencies: tool_library),
  dependencies: tool_library,
)
tool = executable('scope-profiler', 'main.c',
  dependencies: cli_library,
  install: true,
)

if meson.can_run_host_binaries()
  custom_target('manual',
    command: [executable('manual', 'manual.c', dependencies: cli_library), '@OUTPUT@'],
    output: ['man1', 'scope-profiler.bash'],
    install: true,
    install_dir: [get_option('mandir'), get_option('datadir') / 'bash-completion' / 'completions'],
  )
endif
