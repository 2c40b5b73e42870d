"""`python -m xpert`, which is what `accelerate launch` starts."""

from xpert.cli import main

if __name__ == "__main__":
    main()
