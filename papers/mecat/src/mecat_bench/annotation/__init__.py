"""Builds a benchmark from audio: experts analyse it, a language model writes, filters check."""
