format_sources = files(
  'checksum.c',
  'pages.c',
  'utf8.c',
)
