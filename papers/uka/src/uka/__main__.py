"""`python -m uka`, which is what `accelerate launch` starts."""

from uka.cli import main

if __name__ == "__main__":
    main()
