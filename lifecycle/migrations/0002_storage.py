"""Ciphertext and fingerprints don't compress, so PostgreSQL shouldn't spend time trying."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("lifecycle", "0001_initial")]

    operations = [
        migrations.RunSQL(
            f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTERNAL",
            f"ALTER TABLE {table} ALTER COLUMN {column} SET STORAGE EXTENDED",
        )
        for table, column in (
            ("lifecycle_segment", "body"),
            ("lifecycle_details", "body"),
            ("lifecycle_searchentry", "words"),
        )
    ]
