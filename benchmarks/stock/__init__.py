"""Claim and finish as the guides of Django and DRF would have them written."""
