"""The console's part of Django's settings."""

from csp.constants import NONE, SELF

from vak_project import environment

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in (
        ("MinimumLengthValidator", {"min_length": 12}),
        ("UserAttributeSimilarityValidator", {}),
        ("CommonPasswordValidator", {}),
        ("NumericPasswordValidator", {}),
    )
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "admin:index"

ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
# Nobody signs up or changes their address, and `Login.vouched_by` says how far one is proven.
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_ADAPTER = "vak_project.console.account.adapters.AccountAdapter"
ACCOUNT_RATE_LIMITS = {"reset_password": "10/m/ip,3/15m/key"}
ALLAUTH_TRUSTED_PROXY_COUNT = environment.number("VAK_PROXY_COUNT") or 0
CACHES = {
    "default": {"BACKEND": "lifecycle.access.throttle.ThrottleCache"},
    # For the queue, which writes its status twice a second.
    "local": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}

MFA_ADAPTER = "vak_project.console.account.adapters.SecondFactorAdapter"
MFA_TOTP_ISSUER = "Vak"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODE_DIGITS = 12
# The views' own `fresh` does this. allauth's would keep what was posted in the session.
MFA_REAUTHENTICATION_REQUIRED = False

SMTP_URL, MAIL_FROM = environment.mail()

_provider = environment.provider()
OIDC_NAME = _provider["name"] if _provider else ""
SOCIALACCOUNT_ADAPTER = "vak_project.console.account.oidc.ProviderAdapter"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider] if _provider else []}}

# Django's own would write an upload out in the clear. The one page that takes files has its own.
FILE_UPLOAD_HANDLERS: list[str] = []

# `PageGuard` loosens this under /admin/, as far as unfold needs.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "connect-src": [SELF],
        "font-src": [SELF],
        "img-src": [SELF, "data:"],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

UNFOLD = {
    "SITE_TITLE": "Vak",
    "SITE_HEADER": "Vak",
    "SITE_SYMBOL": "verified_user",
    "SITE_URL": None,
    "COLORS": {
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#0b3b38",
            "950": "#042f2e",
        }
    },
}
