from django.urls import path

from vak_project.console.account import confirming, home, joining, oidc, resets, two_factor

# allauth looks some of these up by name, so they have no namespace.
urlpatterns = [
    path("login/code/", two_factor.second_step, name="mfa_authenticate"),
    path("login/oidc/", oidc.start, name="account_oidc"),
    path("login/oidc/callback/", oidc.callback, name="account_oidc_callback"),
    path("password/reset/", resets.ask, name="account_reset_password"),
    path("password/reset/<secret>/", resets.reset, name="account_reset"),
    path("invitation/<secret>/", joining.accept, name="account_invitation"),
    path("account/", home.Home.as_view(), name="account_home"),
    path("account/mail/", home.ChooseMail.as_view(), name="account_mail"),
    path("account/switch/", home.Switch.as_view(), name="account_switch"),
    path("account/notices/<uuid:tenant_id>/", home.OpenNotices.as_view(), name="account_notices"),
    path("account/confirm/", confirming.Reauthenticate.as_view(), name="account_reauthenticate"),
    path("account/two-factor/", two_factor.TurnOn.as_view(), name="account_two_factor"),
    path("account/two-factor/off/", two_factor.TurnOff.as_view(), name="account_two_factor_off"),
    path("account/two-factor/codes/", two_factor.NewCodes.as_view(), name="account_new_codes"),
]
