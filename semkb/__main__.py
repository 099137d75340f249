"""Runs the command line as `python -m semkb`."""

from semkb.cli import main

if __name__ == "__main__":
    main()
