# One machine, behind a TLS proxy on the host. Its settings are in vak.env, beside this file.
name: vak

services:
  vak:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: vak.env
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      # It has the keys. `docker compose down --volumes` destroys everything.
      - home:/var/lib/vak
    init: true
    restart: unless-stopped
    # Above VAK_STOP_SECONDS, with time for PostgreSQL's last checkpoint.
    stop_grace_period: 90s
    shm_size: 256mb
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  home:
