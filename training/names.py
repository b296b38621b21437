"""The names that the training commands choose between. Like `sizes`, this is quick to import."""

STAGES = ("global", "factors", "local", "estimator", "shape", "surroundings")  # in the order of training
SPLITS = ("train", "validation", "test")
HELD_OUT_SPLITS = SPLITS[1:]
SCORED_PARTS = ("photos", "cones", "footage", "reflections", "shadows")
