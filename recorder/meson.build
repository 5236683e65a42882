vendored_dir = get_option('datadir') / 'scope-profiler' / 'c'
install_data('scope_profiler.c', public_headers, install_dir: vendored_dir)
foreach name : joined_headers
  custom_target('vendored ' + name, input: name, kwargs: join_runtime, install_dir: vendored_dir)
endforeach

runtime_arguments = ['-std=c99', '-Wpedantic']
runtime_build = {
  'sources': files('scope_profiler.c'),
  'include_directories': [root_include, public_include],
  'implicit_include_directories': false,
  'dependencies': [dependency('threads')],
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
runtime_static = static_library('scope_profiler', c_args: runtime_arguments, kwargs: runtime_build)
runtime_shared = shared_library('scope_profiler', c_args: runtime_arguments + ['-DSP_STATIC_TLS'],
                                soversion: 0, kwargs: runtime_build)
