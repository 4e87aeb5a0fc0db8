from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("keystore", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FormerFingerprint",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "fingerprint",
                        "subject_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("fingerprint", models.UUIDField()),
                ("subject_id", models.UUIDField()),
                ("tenant_id", models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name="Inclusion",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source_id",
                        "bundle_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("source_id", models.UUIDField()),
                ("bundle_id", models.UUIDField(db_index=True)),
                ("tenant_id", models.UUIDField()),
            ],
        ),
        migrations.AlterField(
            model_name="datakey",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("node", "Node"),
                    ("person", "Person"),
                    ("note", "Note"),
                    ("export", "Export"),
                ],
                max_length=8,
            ),
        ),
    ]
