public_include = include_directories('.')
public_headers = files(
  'scope_profiler.h',
)
install_headers(public_headers, subdir: 'scope-profiler')
