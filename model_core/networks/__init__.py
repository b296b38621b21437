"""The three networks of SOLD-Net, and their backbone."""
