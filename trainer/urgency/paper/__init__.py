"""Training the members of Kayi et al. (2020), and repeating the paper's experiment."""
