"""What the tool commands do: read, call the library, write and print."""
