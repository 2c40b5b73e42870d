"""What each tool command does."""
