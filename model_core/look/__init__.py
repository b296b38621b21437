"""How a photo looks, measured so that objects and their shadows can be made to match it."""
