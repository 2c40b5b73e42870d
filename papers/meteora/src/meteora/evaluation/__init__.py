"""Measures METEORA and its baselines against gold evidence."""
