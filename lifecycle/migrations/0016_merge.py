from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("lifecycle", "0015_keyless_nodes"), ("lifecycle", "0015_logins")]
