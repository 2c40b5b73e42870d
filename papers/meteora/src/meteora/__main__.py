"""`python -m meteora`, which is what `accelerate launch` starts."""

from meteora.cli import main

if __name__ == "__main__":
    main()
