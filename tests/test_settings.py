from vak_project import settings


def test_debug_is_off_and_only_loopback_names_are_served():
    """This reads the module, since pytest-django turns DEBUG off in Django's own copy."""
    assert settings.DEBUG is False
    assert set(settings.ALLOWED_HOSTS) == {"127.0.0.1", "localhost", "[::1]"}
