"""What a fit needs from the process: threads, memory, a progress bar, and saved state."""
