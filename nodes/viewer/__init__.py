"""The page that `--view` serves from the launcher's process."""
