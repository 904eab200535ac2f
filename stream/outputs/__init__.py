"""What a run writes: masks, objects, the overlay and run.json."""
