"""`python -m dualreform`, which is what `accelerate launch` starts."""

from dualreform.cli import main

if __name__ == "__main__":
    main()
