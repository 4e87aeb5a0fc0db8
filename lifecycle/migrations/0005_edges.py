"""Edges come to join keys. Nothing had written one yet, so the table is made anew."""

from django.db import migrations, models


def _link(to: str, *, db_index: bool) -> models.ForeignKey:
    return models.ForeignKey(
        to, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=db_index
    )


class Migration(migrations.Migration):
    dependencies = [("lifecycle", "0004_trash_window")]

    operations = [
        migrations.DeleteModel("Edge"),
        migrations.CreateModel(
            name="Edge",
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
                ("key_id", models.UUIDField()),
                ("source_key_id", models.UUIDField()),
                ("tenant", _link("lifecycle.tenant", db_index=False)),
                ("node", _link("lifecycle.node", db_index=False)),
                ("source", _link("lifecycle.node", db_index=True)),
            ],
            options={"abstract": False},
        ),
    ]
