"""Scores a response as its user would."""
