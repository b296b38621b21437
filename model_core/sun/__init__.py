"""The sun's position and shape, and the hints that pin them down."""
