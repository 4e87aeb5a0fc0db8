from django.db import connection, transaction


def back_up():
    """Copy every table, and give a function that puts the copy back."""
    tables = connection.introspection.table_names()
    copies = {}
    with connection.cursor() as cursor:
        for table in tables:
            with cursor.copy(f"COPY {table} TO STDOUT") as rows:
                copies[table] = b"".join(rows)

    def restore():
        with transaction.atomic(), connection.cursor() as cursor:
            for table, data in copies.items():
                cursor.execute(f"DELETE FROM {table}")
                with cursor.copy(f"COPY {table} FROM STDIN") as rows:
                    rows.write(data)

    return restore
