"""The trainer service: from corrections and traffic to a candidate, through the gate, to the workers."""
