"""`python -m pz_gridworlds` is the `pz-gridworlds` command."""

from .cli import main

if __name__ == "__main__":
    main()
