"""The estimator in a process of its own. `client`, `launch`, `messages` and `protocol` need only NumPy."""
