"""The two steps that turn a message into a labelled row, and the two runners that drive them."""
