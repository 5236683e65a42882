public_include = include_directories('.')
public_headers = files(
  'scope_profiler.h',
)
install_headers(public_headers, subdir: 'scope-profiler')

foreach name : joined_headers
  custom_target('installed ' + name, input: '../recorder' / name, kwargs: join_runtime,
                install_dir: get_option('includedir') / 'scope-profiler')
endforeach
