"""How well an estimator does on a split."""
