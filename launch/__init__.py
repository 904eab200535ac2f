"""The command line, the Python API, presets and the supervisor."""
