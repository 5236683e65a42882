# The command: main, the command table, and one file per verb.
cli_sources = files(
  'command.c',
  'commands.c',
  'help.c',
  'inputs.c',
  'messages.c',
  'options.c',
)

cli_library = declare_dependency(
  link_with: static_library('cli', cli_sources, dependencies: tool_library),
  dependencies: tool_library,
)
tool = executable('scope-profiler', 'main.c',
  c_args: '-DSP_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cli_library,
  install: true,
)
