"""One module for each group of calls. urls.py lists them all."""
