# Uses an installed scope-profiler, or else a copy of its source in subprojects/scope-profiler.
project('jacobi', 'c', default_options: ['buildtype=debugoptimized'])

scope_profiler = dependency('scope-profiler', fallback: 'scope-profiler',
                            default_options: ['tool=false'])
math = meson.get_compiler('c').find_library('m')

executable('jacobi', '../jacobi.c', dependencies: [scope_profiler, math])
