"""Generated stories whose nested beliefs are known exactly."""
