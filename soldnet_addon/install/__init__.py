"""Finding the worker's packages, and installing them."""
