from django.core.handlers.wsgi import WSGIHandler

from vak_project.setup import setup_django

setup_django()
application = WSGIHandler()
