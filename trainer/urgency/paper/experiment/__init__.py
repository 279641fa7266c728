"""The experiment of Kayi et al. (2020): Tables 4 to 8, on the data that the user gives."""
