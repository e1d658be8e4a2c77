# Each host's own states. A web host waits only where it needs the new schema.
include:
  - {{ 'database' if grains.role == 'db' else 'web' }}

{% if grains.role == 'web' %}
extend:
  restart:
    cmd:
      - require:
        - remote: {tgt: 'role:db', tgt_type: grain, id: migrate}
{% endif %}
