"""A package, so that its conftest.py has another name than that of the server's tests."""
