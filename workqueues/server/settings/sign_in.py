"""How people sign in."""

from . import application

INSTALLED_APPS = [
    *application.INSTALLED_APPS,
    "allauth",
    "allauth.account",
]
MIDDLEWARE = [*application.MIDDLEWARE, "allauth.account.middleware.AccountMiddleware"]

LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["portal.sign_in.passwords.PeopleOnly"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 3 * 86_400

ACCOUNT_ADAPTER = "portal.sign_in.passwords.Adapter"
ACCOUNT_FORMS = {
    "login": "portal.forms.sign_in.SignInForm",
    "change_password": "portal.forms.sign_in.ChangePasswordForm",
    "reauthenticate": "portal.forms.sign_in.ConfirmPasswordForm",
}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
# An admin or the sign-on provider vouches for every address, and nobody can change their own.
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
# A whole office may sign in from one address at nine o'clock, so the tight limit is the one for each email.
ACCOUNT_RATE_LIMITS = {
    "login": "120/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "reset_password": "20/m/ip,3/15m/key",
}

# The limits count in the database, so that they hold across processes and restarts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "workqueues_cache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}
