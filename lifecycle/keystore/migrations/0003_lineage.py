from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("keystore", "0002_governance"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeySource",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "node_id",
                        "key_id",
                        "source_key_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("node_id", models.UUIDField()),
                ("key_id", models.UUIDField()),
                ("source_id", models.UUIDField(db_index=True)),
                ("source_key_id", models.UUIDField()),
                ("tenant_id", models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name="ObjectGrant",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "node_id",
                        "key_id",
                        "object_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("node_id", models.UUIDField()),
                ("key_id", models.UUIDField()),
                ("object_id", models.UUIDField(db_index=True)),
                ("size", models.BigIntegerField()),
                ("tenant_id", models.UUIDField()),
            ],
        ),
        migrations.AlterField(
            model_name="datakey",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("node", "Node"),
                    ("memory", "Memory"),
                    ("document", "Document"),
                    ("file", "File"),
                    ("artifact", "Artifact"),
                    ("ckpt", "Checkpoint"),
                    ("person", "Person"),
                    ("note", "Note"),
                    ("export", "Export"),
                ],
                max_length=8,
            ),
        ),
    ]
