"""Small installs as earlier versions left them. Never change one: add a migration."""
