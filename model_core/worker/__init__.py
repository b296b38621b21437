"""The estimator in a process of its own. `client` and `messages` need only NumPy."""
