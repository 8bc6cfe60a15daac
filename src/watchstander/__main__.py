"""`python -m watchstander`."""

from watchstander.cli import main

if __name__ == "__main__":
    main()
