"""What can be read from a post without a model: its copies, its phone numbers, its place."""
