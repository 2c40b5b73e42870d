"""Finds ways to answer a data set's questions without reasoning about minds."""
