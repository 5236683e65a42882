tool_sources += files(
  'advice.c',
  'answers.c',
  'binary.c',
  'die_names.c',
  'disassemble.c',
  'elf_file.c',
  'jumps.c',
  'libdw_backend.c',
  'line_table.c',
  'llvm_backend.c',
  'names.c',
  'paths.c',
  'plt.c',
  'resolver.c',
  'scopes.c',
  'sources.c',
  'symbolize.c',
  'symbols.c',
  'unit.c',
  'vdso.c',
)

# The C++ runtime has the demangler. A C compiler finds it by its versioned name where the
# development link is not installed.
cxx_runtime = cc.find_library('stdc++', required: false)
if not cxx_runtime.found()
  cxx_runtime = declare_dependency(link_args: ['-l:libstdc++.so.6'])
endif
tool_dependencies += [
  dependency('libdw', version: '>= 0.171'),
  dependency('libelf'),
  dependency('jansson'),
  dependency('zlib'),
  cxx_runtime,
]
