"""How people sign in."""

LOGIN_URL = "/accounts/login/"
