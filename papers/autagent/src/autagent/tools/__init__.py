"""The tools that a policy chooses among."""
