"""`python -m kbqar1`, which is what `accelerate launch` starts."""

from kbqar1.cli import main

if __name__ == "__main__":
    main()
