"""recording.mcap: a run's frames, results and settings, and how they are read back."""
