"""What each command does between reading its arguments and printing its result."""
