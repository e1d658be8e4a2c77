# What the platform's team decides, for every service.
postgres:
  host: db.example.com
  port: 5432
  # A superuser, since only that can compare a password. Its password is in $POSTGRES_ADMIN_PASSWORD.
  user: provisioner
redis_image: redis:7-alpine
# Where a CI job finds the folder that has `states`.
tree: /opt/platform
