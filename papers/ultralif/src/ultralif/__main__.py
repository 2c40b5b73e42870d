"""`python -m ultralif`, which is what `accelerate launch` and `torchrun` start."""

from ultralif.cli import main

if __name__ == "__main__":
    main()
