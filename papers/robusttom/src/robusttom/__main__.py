"""`python -m robusttom`, which is what `accelerate launch` starts."""

from robusttom.cli import main

if __name__ == "__main__":
    main()
