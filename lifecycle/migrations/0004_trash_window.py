from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("lifecycle", "0003_governance"), ("erasure", "0003_carry_over")]

    operations = [migrations.RemoveField(model_name="tenant", name="trash_days")]
