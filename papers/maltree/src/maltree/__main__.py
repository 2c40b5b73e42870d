"""`python -m maltree`, which is what `accelerate launch` starts."""

from maltree.cli import main

if __name__ == "__main__":
    main()
