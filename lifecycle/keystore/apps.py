from django.apps import AppConfig


class KeystoreConfig(AppConfig):
    name = "lifecycle.keystore"
    label = "keystore"
