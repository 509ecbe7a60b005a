"""Every figure in the docs. `make bench` runs them all, and `make bench ARGS="peers live"` some. They need Linux."""
