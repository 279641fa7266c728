"""The routes under `/api`, one topic a module."""
