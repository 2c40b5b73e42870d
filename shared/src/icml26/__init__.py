"""What the icml26 papers share. Importing it loads no framework and no paper."""

from icml26.errors import UserError

__all__ = ["UserError"]
