{% from 'microservice/map.jinja' import database, passwords, platform %}

{% set login %}
    - db_host: {{ platform.postgres.host }}
    - db_port: {{ platform.postgres.port }}
    - db_user: {{ platform.postgres.user }}
    - db_password: {{ salt['environ.get']('POSTGRES_ADMIN_PASSWORD') | tojson }}
{% endset %}

database-user:
  postgres_user.present:
    - name: {{ database }}
    - password: {{ passwords.postgres | tojson }}
    - encrypted: scram-sha-256
{{ login }}

database:
  postgres_database.present:
    - name: {{ database }}
    - owner: {{ database }}
{{ login }}
    - require:
        - postgres_user: database-user
    - require_in:
        - kubectl: deployed
