# What other builds find the runtime by: a CMake package, a pkg-config file, a meson dependency.
libdir = get_option('prefix') / get_option('libdir')
includedir = get_option('prefix') / get_option('includedir')

# Up from libdir to the last folder that the two share, then down to includedir.
lib_parts = libdir.split('/')
up = []
down = []
depth = 0
foreach part : includedir.split('/')
  if down.length() == 0 and lib_parts.get(depth, '/') == part
    depth += 1
  else
    down += part
  endif
endforeach
foreach _ : range(depth, lib_parts.length())
  up += '..'
endforeach

package = {
  'VERSION': meson.project_version(),
  'POINTER_SIZE': cc.sizeof('void *'),
  'LIBRARY': 'libscope_profiler.a',
  'LIBDIR_TO_INCLUDEDIR': '/'.join(up + down),
  'WITH_HDF5': 'OFF',
  'WITH_LIKWID': 'AUTO',
  'WITH_MPI': 'AUTO',
}
package_dir = get_option('libdir') / 'cmake' / 'scope-profiler'
foreach name : ['scope-profiler-config.cmake', 'scope-profiler-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: package,
                 install_dir: package_dir)
endforeach
install_data('scope-profiler-targets.cmake', install_dir: package_dir)

import('pkgconfig').generate(
  runtime_shared,
  name: 'scope-profiler',
  description: 'Region timing and line-level sampling for C, C++ and Fortran',
  filebase: 'scope-profiler',
  subdirs: 'scope-profiler',
)

scope_profiler_dep = declare_dependency(
  link_with: runtime_static,
  sources: joined_includes,
  include_directories: public_include,
  dependencies: runtime_build['dependencies'],
)
meson.override_dependency('scope-profiler', scope_profiler_dep)
