"""`python -m autagent`, which is what `accelerate launch` starts."""

from autagent.cli import main

if __name__ == "__main__":
    main()
