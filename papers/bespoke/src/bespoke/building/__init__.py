"""Making a benchmark of your own. Nothing here leaves the machine."""
