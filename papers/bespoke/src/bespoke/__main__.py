"""`python -m bespoke`, which is what `accelerate launch` starts."""

from bespoke.cli import main

if __name__ == "__main__":
    main()
