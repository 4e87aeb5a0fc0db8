"""A recall reads every embedding in its scope, so each stays in its row, uncompressed."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("lifecycle", "0006_lineage")]

    operations = [
        migrations.RunSQL(
            "ALTER TABLE lifecycle_piece SET (toast_tuple_target = 8160), "
            "ALTER COLUMN body SET STORAGE EXTERNAL, ALTER COLUMN features SET STORAGE EXTERNAL",
            migrations.RunSQL.noop,
        )
    ]
