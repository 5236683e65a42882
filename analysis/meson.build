tool_sources += files(
)
