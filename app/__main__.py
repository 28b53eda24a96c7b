"""`python -m slipangle`."""

from slipangle.cli import main

if __name__ == "__main__":
    main()
