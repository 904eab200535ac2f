"""The six stages, and the runner that makes a process of each."""
