project('scope-profiler', 'c',
  version: '0.7.5',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['buildtype=debugoptimized', 'c_std=c11', 'warning_level=2'],
)

cc = meson.get_compiler('c')
root_include = include_directories('.')

# The runtime's joined headers are installed twice: to vendor, and for the header-only mode.
joined_headers = ['scope_profiler_impl.h', 'scope_profiler_hdf5.h']
join_runtime = {
  'command': [find_program('scripts/join-runtime'), meson.project_source_root(), '@INPUT@',
              '@OUTPUT@', '@DEPFILE@'],
  'output': '@PLAINNAME@',
  'depfile': '@BASENAME@.d',
  'install': true,
}

subdir('include')
subdir('format')
subdir('recorder')
subdir('cmake')

if get_option('tool')
  glib = dependency('glib-2.0', version: '>= 2.56')
  tool_base = declare_dependency(
    compile_args: ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-DSP_PAGES_FROM_HEAP',
                   '-DSP_VERSION="@0@"'.format(meson.project_version())],
    include_directories: root_include,
    dependencies: [glib, dependency('threads'), cc.find_library('m')],
  )

  # Each folder adds its files and its libraries, upstream first.
  tool_sources = format_sources
  tool_dependencies = [tool_base]
  subdir('profile')
  subdir('symbolize')
  subdir('analysis')
  subdir('report')
  subdir('daemon')
  tool_library = declare_dependency(
    link_with: static_library('tool', tool_sources, dependencies: tool_dependencies),
    dependencies: tool_dependencies,
  )
  subdir('cli')

  if get_option('tests')
    subdir('tests')
  endif
endif
