"""`python -m swansphere`."""

from swansphere.cli import main

if __name__ == "__main__":
    main()
