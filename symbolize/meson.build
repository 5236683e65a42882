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
  'module.c',
  'names.c',
  'paths.c',
  'plt.c',
  'resolver.c',
  'scopes.c',
  'sorted.c',
  'sources.c',
  'symbolize.c',
  'symbols.c',
  'unit.c',
  'unit_index.c',
  'unpack.c',
  'vdso.c',
)

# The C++ runtime has the demangler. Its static part, supc++, spares loading the rest at each start.
# A C compiler finds it by its versioned name where the development files are not installed.
cxx_runtime = cc.find_library('supc++', required: false)
if not cxx_runtime.found()
  cxx_runtime = declare_dependency(link_args: ['-l:libstdc++.so.6'])
endif

# Older versions have no pkg-config file.
deflate = dependency('libdeflate', required: false)
if not deflate.found()
  deflate = cc.find_library('deflate', has_headers: 'libdeflate.h')
endif

tool_dependencies += [
  dependency('libdw', version: '>= 0.171'),
  dependency('libelf'),
  deflate,
  dependency('jansson'),
  dependency('zlib'),
  cxx_runtime,
]
