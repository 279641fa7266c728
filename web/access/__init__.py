"""Who may see and do what: accounts, secrets, limits on guessing, and the checks on every request."""
