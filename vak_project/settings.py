"""Django's settings. Importing this reads the environment and writes nothing."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from vak_project import databases, environment
from vak_project.console.settings import *  # noqa: F403
from vak_project.home import Home
from vak_project.secret import SigningSecret

VAK_HOME = Home.from_environment()
EMBEDDED_DATABASE = not os.environ.get("VAK_DATABASE_URL")
# The address that users reach Vak at through a proxy. Unset, it is served on loopback only.
PUBLIC_URL = os.environ.get("VAK_URL", "").rstrip("/")

DATABASES = {"default": databases.main_database(VAK_HOME), "keys": databases.key_store(VAK_HOME)}
DATABASE_ROUTERS = ["lifecycle.keystore.database.Router"]
DATABASE_ADDRESS = databases.database_address(VAK_HOME)
KEYSTORE_RETENTION_DAYS = databases.key_store_retention_days(DATABASES["keys"])
ROOT_KEY_FILE = databases.root_key_file(VAK_HOME, DATABASES["keys"])
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = environment.redis_url("VAK_REDIS_URL")
CLICKHOUSE_URL = environment.url("VAK_CLICKHOUSE_URL", "clickhouse://host:9000/vak", "clickhouses")
S3_URL = environment.url("VAK_S3_URL", "s3://bucket/prefix")
_tier_after = environment.days("VAK_TIER_AFTER_DAYS")
TIER_AFTER_DAYS = 90 if _tier_after is None else _tier_after
# How long the operator keeps backups of the database, for receipts to say.
BACKUP_RETENTION_DAYS = environment.days("VAK_BACKUP_RETENTION_DAYS")
# API requests a minute for each agent or user. Zero is no limit.
RATE_LIMIT = environment.number("VAK_RATE_LIMIT") or 0
# Private networks that webhooks may be sent to.
WEBHOOK_ALLOW = environment.networks("VAK_WEBHOOK_ALLOW")
# At the first a tick stops between steps, and at the second it is cut off. The next one resumes.
SOFT_LIMIT_SECONDS = environment.number("VAK_SOFT_LIMIT_SECONDS", least=1) or 2
HARD_LIMIT_SECONDS = environment.number("VAK_HARD_LIMIT_SECONDS", least=1) or 900
# A tick also stops once it has been through this much stored data, or this many files.
TICK_BYTES = 10**6 * (environment.number("VAK_TICK_MEGABYTES", least=1) or 256)
TICK_FILES = environment.number("VAK_TICK_FILES", least=1) or 10_000
# How long requests and tasks in flight get to finish, once the server is told to stop.
STOP_SECONDS = environment.number("VAK_STOP_SECONDS", least=1) or 30
METRICS_TOKEN = environment.token("VAK_METRICS_TOKEN")

DEBUG = False
SECRET_KEY = SigningSecret()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
if environment.has_tls_proxy(PUBLIC_URL):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
SESSION_COOKIE_NAME = "vak_session"
SESSION_COOKIE_AGE = 12 * 60 * 60
CSRF_COOKIE_NAME = "vak_csrf"

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_q",
    "drf_spectacular_sidecar",
    "guardian",
    "lifecycle",
    "lifecycle.keystore",
    "governance",
    "erasure",
    "reconciler",
]
MIDDLEWARE = [
    "vak_project.monitoring.traffic.observe",
    # This answers the API's routes itself. The rest are for pages, which use cookies.
    "vak_project.api.middleware.serve_api",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "vak_project.console.middleware.PageGuard",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "vak_project.urls"
WSGI_APPLICATION = "vak_project.wsgi.application"
AUTH_USER_MODEL = "lifecycle.Login"
ANONYMOUS_USER_NAME = None
# Shares count through visible_to() alone, so guardian's authentication backend is left out.
SILENCED_SYSTEM_CHECKS = ["guardian.W001"]
# The model that computes the embeddings that callers don't bring, and a folder that has it.
EMBEDDING_MODEL = os.environ.get("VAK_EMBEDDING_MODEL", "")
EMBEDDING_FOLDER = os.environ.get("VAK_EMBEDDING_FOLDER", "")
TIME_ZONE = "UTC"
USE_I18N = False

# A wheel has these two folders inside this package, and a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {
                "console": "vak_project.console.tags",
                "member": "vak_project.member.tags",
            },
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Vak",
    "DESCRIPTION": "To try a route, press Authorize and give a token from `vak tokens create`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/v1",
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "SECURITY": [{"token": []}],
    "POSTPROCESSING_HOOKS": [],
}

Q_CLUSTER = {
    "name": "vak",
    "orm": "default",
    "cache": "local",
    "broker_class": "reconciler.queue.Broker",
    "workers": 3,
    "queue_limit": 1,  # What a busy worker has taken, another machine's can't.
    "poll": 0.05,
    "timeout": HARD_LIMIT_SECONDS,
    "retry": HARD_LIMIT_SECONDS + 60,
    "ack_failures": True,
    "save_limit": -1,
    "catch_up": False,
    "log_level": "WARNING",
}

_FORMATTERS = {"text": "ContentFreeFormatter", "json": "JsonFormatter"}
_formatter = _FORMATTERS[environment.choice("VAK_LOG_FORMAT", *_FORMATTERS)]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": f"vak_project.logs.{_formatter}"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "vak_project": {"level": environment.choice("VAK_LOG_LEVEL", "warning", "info").upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.security": {"level": "CRITICAL"},  # These quote the request's own text.
        "clickhouse_driver": {"level": "CRITICAL"},  # Vak reports a store's failure itself.
        "django.request": {"level": "ERROR"},
        "django-q": {"handlers": ["stderr"], "propagate": False},
    },
}
