"""All that is learned from X alone. Nothing here sees a label."""
